import re

import pytest

from evalhub.core.config.settings import parse_config
from evalhub.core.messages import UserError
from evalhub.core.privacy.masking import Masker, Privacy

mask = Masker(b"key")


def kinds(text):
    return re.sub(r":[0-9a-f]{8}\]", "]", text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("write to Ann.Lee+x@mail.example.co.uk.", "write to [email]."),
        ("邮箱是li_na@example.com，谢谢", "邮箱是[email]，谢谢"),
        ("13812345678@example.com", "[email]"),
        ("'josé@example.com'", "'[email]'"),
        ("?to=ann%40example.com&x=1", "?to=[email]&x=1"),
        ("打13812345678找我", "打[phone]找我"),
        ("１３８１２３４５６７８", "[phone]"),
        ("+86 138-1234-5678 or 139 1234 5678", "[phone] or [phone]"),
        ("13812345678 13912345678", "[phone] [phone]"),
        ("at the border 13812345678", "at the border [phone]"),
        ("收不到快递 13812345678", "收不到快递 [phone]"),
        ("?phone=%2B8613812345678", "?phone=%2B[phone]"),
        ("07911123456 is mine", "[phone] is mine"),
        ("vx13812345678", "vx[phone]"),
        ("(415) 555-2671, 415.555.2671, +1 415 555 2671", "[phone], [phone], [phone]"),
        ("+44 20 7946 0958 or 020 7946 0958 or 010-62345678", "[phone] or [phone] or [phone]"),
        ("my phone number is 4155552671", "my phone number is [phone]"),
        ("4111 1111 1111 1111 12/29", "[card] 12/29"),
        ("paid with 4111111111111111 and 3782 822463 10005", "paid with [card] and [card]"),
        ("银行卡号：6222021234567890123", "银行卡号：[card]"),
        ("我是11010519491231002X。", "我是[id]。"),
        ("身份证 110105491231002", "身份证 [id]"),
        (r'{"note": "a\n13812345678\nann@example.com"}', r'{"note": "a\n[phone]\n[email]"}'),
        ("订单20241031145103738386，手机13812345678", "订单20241031145103738386，手机[phone]"),
        ("我的号13812345678wx同号", "我的号[phone]wx同号"),
        ("联系人A13812345678", "联系人A[phone]"),
        ("ask Tom13812345678", "ask Tom[phone]"),
        ("1.手机换了 2.13812345678", "1.手机换了 2.[phone]"),
        ("发到张三@例子.中国吧", "[email]吧"),
        ("li@公司.com.cn或ann@example.com或example.cn", "[email]或[email]或example.cn"),
    ],
)
def test_personal_data_becomes_a_token_once(text, expected):
    assert kinds(mask(text)) == expected
    assert mask(mask(text)) == mask(text)


@pytest.mark.parametrize(
    "text",
    [
        "20241031145103738386",
        "18446744073709551617",
        "202410311451037383",
        "订单号：13812345678",
        "order #4111111111111111",
        "/orders/4111111111111111",
        "ORD-13812345678",
        "SF13812345678",
        "112-1234567-1234567",
        "1779613500000",
        "2026-05-24 09:05:00",
        "2026-05-24T09:05:00.123456+08:00",
        "call on 2026-05-24",
        "0.13812345678",
        "192.168.100.200",
        "550e8400-e29b-41d4-a716-446655440000",
        "logo@2x.png",
        "订单号A13812345678",
        "9f13812345678c2",
        "pi is 3.14159265358",
        "2.13812345678",
        "谢谢@小王.今天到货",
        "v3.4.1.35249",
    ],
)
@pytest.mark.parametrize("region", ["", "CN", "US", "AU", "DE", "DK"])
def test_other_numbers_survive(text, region):
    assert Masker(b"key", region=region)(text) == text


@pytest.mark.parametrize(
    ("region", "number"),
    [
        ("AU", "0491 570 156"),
        ("AU", "08 5550 1234"),
        ("DE", "0151 23456789"),
        ("IN", "98765 43210"),
        ("SG", "8123 4567"),
        ("US", "4155552671"),
        ("CN", "01062345678"),
    ],
)
def test_national_forms_are_masked_in_the_projects_region_but_not_as_an_order_number(region, number):
    national = Masker(b"key", region=region)
    assert kinds(national(f"Ring {number} please, or打{number}ok")) == "Ring [phone] please, or打[phone]ok"
    assert national(f"Ring {number}")[5:] == mask(f"phone {number}")[6:]
    assert national(f"order {number}") == f"order {number}"


@pytest.mark.parametrize("region", ["", "CN", "US"])
def test_tokens_are_those_of_the_first_release(region):
    text = "+86 138 1234 5678, (415) 555-2671, ann@example.com, 020 7946 0958"
    assert (
        Masker(b"key", region=region)(text) == "[phone:a314f914], [phone:91127644], [email:9e477c88], [phone:256fca50]"
    )


def test_one_value_has_one_token_within_a_project():
    assert mask("+86 138 1234 5678") == mask("13812345678") != mask("13812345679")
    assert mask("+1 415 555 2671") == mask("(415) 555-2671")
    assert mask("Ann@Example.com") == mask("ann@example.com") != Masker(b"other")("ann@example.com")


def test_a_key_says_what_its_number_is():
    data = {"userPhone": 13812345678, "orderId": "13812345678", "total": 13812345678, "to": [{"a@example.com": None}]}
    assert mask(data) == data | {"userPhone": mask("13812345678"), "to": [{mask("a@example.com"): None}]}


def test_a_user_s_id_is_masked_only_if_it_is_a_phone_number():
    assert mask([{"user_id": 13812345678}, {"user_id": 20260524}]) == [
        {"user_id": mask("13812345678")},
        {"user_id": 20260524},
    ]


def test_a_project_adds_patterns_that_leave_tokens_alone():
    own = Masker(b"key", Privacy(patterns={"member": r"[0-9a-f]{6}"}))
    masked = own("ann@example.com is 123456")
    assert kinds(masked) == "[email] is [member]"
    assert own(masked) == masked


@pytest.mark.parametrize("patterns", [{"member": "("}, {"Member No": "a"}])
def test_an_unusable_pattern_is_refused(patterns):
    with pytest.raises(UserError):
        parse_config({"privacy": {"patterns": patterns}})


def test_a_pattern_that_would_hang_is_refused(monkeypatch):
    monkeypatch.setattr("evalhub.core.privacy.masking.MAX_SECONDS", 0.01)
    with pytest.raises(UserError, match="too long"):
        Masker(b"key", Privacy(patterns={"slow": r"(a|aa)+$"}))("a" * 80 + "b")


def test_json_escapes_hide_nothing_and_harmless_ones_stay():
    assert kinds(mask(r'{"to": "\u5f20\u4e09@example.com", "note": "\u624b\u673a5551234567"}')) == (
        '{"to": "[email]", "note": "手机[phone]"}'
    )
    assert mask(r'{"note": "\u624b\u673a"}') == r'{"note": "\u624b\u673a"}'


@pytest.mark.parametrize(
    "key", ["手机号码（必填）", "联系电话2", "Mobile (optional)", "phoneNumber1", "来电号码", "账号", "account", ""]
)
def test_a_phone_that_excel_made_a_number_is_masked_as_its_text_is(key):
    assert mask({key: 13812345678}) == mask({key: "13812345678"}) != {key: "13812345678"}
    assert "13812345678" not in str(mask({key: {"number": 13812345678}}))
