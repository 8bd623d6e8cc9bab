"""How fast feedback imports, and how the pages fare after a busy month. All data is generated.

python benchmarks/feedback_load.py import
python benchmarks/feedback_load.py month [--days 30]
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from statistics import median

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


def import_speed(folder: Path) -> None:
    """The whole command, from start to exit, on a store that is migrated and empty."""
    command = [Path(sys.executable).with_name("evalhub"), "import", "feedback", "--json", "day.csv"]
    for rows in (ROWS_A_DAY, 10 * ROWS_A_DAY):
        options = {"cwd": folder, "env": os.environ | {"EVALHUB_HOME": str(folder / str(rows))}}
        write_day(folder / "day.csv", date(2026, 5, 24), 0)
        subprocess.run(command, check=True, capture_output=True, **options)
        write_day(folder / "day.csv", date(2026, 5, 24), rows)
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options) as process:
            counts = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        print(
            f"{counts['new']:,} rows, {counts['flagged']:,} flagged, {counts['cases_created']:,} drafts: "
            f"{seconds:.1f} s ({cpu:.1f} s of CPU), {rows / seconds:,.0f} rows/s, {usage.ru_maxrss / 1024:.0f} MB"
        )


def busy_month(folder: Path, days: int) -> None:
    """Nobody triages, and no draft is given the time to leave the queue."""
    os.environ["EVALHUB_HOME"] = str(folder)
    from evalhub.site.store import open_store

    open_store()
    from django.test import Client

    from evalhub.formats.tables import Upload
    from evalhub.models import User
    from evalhub.services.projects import create_project
    from feedback import drafts, due, topics
    from feedback.importing import import_now

    project = create_project("month", "Asia/Shanghai")
    for back in range(days, 0, -1):
        write_day(folder / "day.csv", datetime.now(UTC).date() - timedelta(days=back), ROWS_A_DAY)
        last_day = seconds_for(import_now, project, Upload("day.csv", (folder / "day.csv").read_bytes()))
    print(f"{project.feedback_events.count():,} events, {drafts.queue(project).count():,} drafts")
    print(f"The last day's import: {last_day:.1f} s. Grouping: {seconds_for(topics.regroup, project):.1f} s.")
    print(f"An idle tick: {median(seconds_for(due.do_what_is_due) for _ in range(5)) * 1000:.0f} ms")

    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("owner"))
    for page in ("", "drafts/", "trends/", "health/", "imports/"):
        path = f"/p/month/feedback/{page}"
        response = client.get(path)
        assert response.status_code == 200
        taken = median(seconds_for(client.get, path) for _ in range(5))
        print(f"feedback/{page}: {taken * 1000:.0f} ms, {len(response.content) / 1024:.0f} KB")


def seconds_for(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["import", "month"])
    parser.add_argument("--days", type=int, default=30)
    chosen = parser.parse_args()
    for name in ("EVALHUB_URL", "DATABASE_URL", "REDIS_URL"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as scratch:
        if chosen.which == "import":
            import_speed(Path(scratch))
        else:
            busy_month(Path(scratch), chosen.days)
