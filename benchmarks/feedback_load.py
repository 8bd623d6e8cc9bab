"""How fast feedback imports, as a whole command on an empty store. All data is generated."""

import csv
import random
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from benchmarks.harness import Row, run_command, scratch

ROWS_A_DAY = 20_000
OPENINGS = ["", "你好，", "请问", "急，", "客服在吗，", "麻烦看一下，"]
GOODS = ["耳机", "手机壳", "羽绒服", "运动鞋", "电饭煲", "台灯", "背包", "键盘", "奶粉", "茶叶", "显示器", "保温杯"]
TROUBLES = [
    *("退款还没到账", "快递一直不更新", "发票抬头写错了", "收货地址想修改", "优惠券用不了", "包装破损要换货"),
    *("少发了配件", "尺码不合适想换", "会员积分没有增加", "被重复扣款", "想取消订单", "保修期多久"),
    *("降价了能补差价吗", "安装师傅没上门", "颜色和图片不一样", "退货运费谁承担", "赠品没收到", "预售几号发货"),
    *("分期付款失败", "账号登录不上", "评价删不掉", "海关要求补税", "说明书看不懂", "充电发烫"),
]
HEADER = "id,user_id,timestamp,query,answer,retry_count,dwell_time,task_completion,rating"


def write_day(path: Path, day: date, rows: int) -> None:
    """About 30% of the rows are flagged. Two questions in five hold a number, and so never repeat."""
    chance = random.Random(f"{day} {rows}")
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(HEADER.split(","))
        for number in range(rows):
            details = ["", f"，订单号{chance.randrange(10**19, 10**20)}", f"，电话138{chance.randrange(10**8):08}"]
            query = f"{chance.choice(OPENINGS)}我买的{chance.choice(GOODS)}{chance.choice(TROUBLES)}"
            table.writerow(
                [
                    f"{day}-{number}",
                    f"u{chance.randrange(10**5)}",
                    f"{day} {number * 24 // rows:02}:{chance.randrange(60):02}:00",
                    query + chance.choices(details, [6, 3, 1])[0],
                    "非常抱歉给您带来不便，我们已经记录您的问题，会在三个工作日内处理，请您耐心等待。",
                    chance.choices([0, 1, 3], [80, 12, 8])[0],
                    round(chance.expovariate(1 / 30), 1),
                    chance.random() > 0.1,
                    chance.choices(["", 1, 5], [70, 6, 24])[0],
                ]
            )


def rows() -> Iterator[Row]:
    for count in (ROWS_A_DAY, 10 * ROWS_A_DAY):
        with scratch() as folder:
            _import(folder, 0)  # which creates the store
            seconds, peak = _import(folder, count)
        yield Row(f"`evalhub import feedback`, {count:,} rows", f"{count / seconds:,.0f} a second", peak_mb=peak)


def _import(folder: Path, count: int) -> tuple[float, float]:
    write_day(folder / "day.csv", date(2026, 5, 24), count)
    return run_command(folder, "import", "feedback", "day.csv")
