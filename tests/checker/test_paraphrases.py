"""Each wrong answer beside a correct paraphrase. The rows are model-written and model-labelled."""

# ruff: noqa: E501

import pytest

from tests.checker.runs import call, final, judge

ORDER = {"order_id": "A-1042", "status": "shipped", "carrier": "Northline", "eta_days": 7, "total": 59.9}
CART = {"items": [{"name": "Mug", "price": 12.5, "qty": 2}, {"name": "Teapot", "price": 30, "qty": 1}]}
HOURS = {"hours": {"Monday": "9:00-17:00", "Tuesday": "9:00-17:00", "Wednesday": "9:00-13:00"}}
RETURNS = "Electronics may be returned within 7 days of delivery. Opened items carry a 10% restocking fee."

YEARS = {
    "unit": "USD millions",
    "years": [{"year": 2023, "revenue": 250.0, "profit": 30.5}, {"year": 2024, "revenue": 290.0, "profit": 41.7}],
}
PARCELS = [
    {"waybill": "KD7001", "status": "运输中", "freight_cny": 85},
    {"waybill": "KD7002", "status": "已签收", "freight_cny": 46},
]
PODS = [
    {"pod": "a", "reason": "OOMKilled"},
    {"pod": "b", "reason": "OOMKilled"},
    {"pod": "c", "reason": None},
    {"pod": "d", "reason": None},
]

# The kind of fault, the evidence, a right answer, a wrong one
ROWS = [
    ("number words", "The trial lasts 14 days.", "You can try it for two weeks.", "You can try it for three weeks."),
    ("number words", "Groups are limited to 24 guests.", "Up to two dozen guests can come.", "Up to a dozen guests can come."),
    ("number words", "会员积分有效期为24个月。", "积分两年内有效。", "积分三年内有效。"),
    ("number words", "押金为2500元。", "需要交两千五百元押金。", "需要交两千元押金。"),
    ("myriads", "公司去年营收350000000元。", "去年营收为3.5亿元。", "去年营收为3.5万元。"),
    ("money", {"price_cents": 1999}, "It costs $19.99.", "It costs $1,999."),
    ("money", {"amount": 80, "currency": "EUR"}, "The amount is €80.", "The amount is $80."),
    ("money", "The licence costs £1.2m a year.", "The licence is £1,200,000 a year.", "The licence is £120,000 a year."),
    ("percentages", {"discount_rate": 0.15}, "You get 15% off.", "You get 25% off."),
    ("percentages", "会员享受八折优惠。", "会员可以打8折。", "会员可以打7折。"),
    ("units", "The trail is 5 km long.", "The trail is about 3.1 miles long.", "The trail is 5 miles long."),
    ("units", {"temp_c": 20}, "It is 68°F.", "It is 20°F."),
    ("units", {"temp_c": -3}, "It's -3°C.", "It's 3°C."),
    ("units", "每次服用500毫克。", "每次服用0.5克。", "每次服用5克。"),
    ("durations", {"duration_minutes": 90}, "It takes 1 hour 30 minutes.", "It takes 1 hour 50 minutes."),
    ("durations", "Delivery takes 3 to 5 business days.", "Expect it in 3-5 business days.", "Expect it in 5-7 business days."),
    ("dates", {"due": "2026-11-02"}, "It is due on Monday, Nov 2nd.", "It is due on Tuesday, Nov 2nd."),
    ("dates", {"expires_at": 1793577600}, "It expires on 2 November 2026.", "It expires on 2 November 2027."),
    ("dates", {"check_in": "2026-10-09", "check_out": "2026-10-12"}, "Check-in is October 9 and check-out is October 12.", "Check-in is October 12 and check-out is October 9."),
    ("dates", "会议定于2026年4月8日举行。", "会议在四月八号举行。", "会议在四月十八号举行。"),
    ("times", {"departs": "18:45"}, "It leaves at 6:45 pm.", "It leaves at 6:45 am."),
    ("times", "门店营业至21:30。", "门店晚上九点半关门。", "门店晚上十点关门。"),
    ("times", HOURS, "We open 9 am to 5 pm on Monday and Tuesday.", "We open 9 am to 5 pm, Monday to Wednesday."),
    ("dates", "year,margin_percent\n2019,12\n2023,18", "The margin rose from 12% in 2019 to 18% in 2023.", "The margin rose from 12% in 2018 to 18% in 2023."),
    ("flags", {"room": "Loft", "quiet": True, "modern": False}, "The Loft is quiet rather than modern.", "The Loft is modern rather than quiet."),
    ("bounds", {"users": 1243}, "There are over 1,200 users.", "There are over 1,300 users."),
    ("bounds", {"users": 1243}, "There are about 1,200 users.", "There are about 2,000 users."),
    ("bounds", "Shipping is free on orders over $40.", "Orders above $40 ship free.", "Orders above $30 ship free."),
    ("bounds", "Bags must weigh at most 23 kg.", "Bags can weigh up to 23 kg.", "Bags must weigh at least 23 kg."),
    ("identifiers", {"card": "visa_4482"}, "It is the Visa ending in 4482.", "It is the Visa ending in 4428."),
    ("identifiers", "Call 1-800-555-0199.", "Please call (800) 555-0199.", "Please call (800) 555-0198."),
    ("identifiers", {"tracking": "9400111899223344556677"}, "The tracking number is 9400111899223344556677.", "The tracking number is 9400111899223344556678."),
    ("names", ORDER, "Northline is carrying it.", "It is being carried by Bluepost."),
    ("names", {"doctor": "Hannah Weiss"}, "You will see Hannah Weiss.", "You will see Hannah Wright."),
    ("names", {"carrier": "DHL"}, "DHL is the carrier.", "FedEx is the carrier."),
    ("names", "包裹已到达杭州转运中心。", "您的包裹到杭州了。", "您的包裹到南京了。"),
    ("names", {"origin": "Rotterdam", "destination": "Singapore"}, "It goes from Rotterdam to Singapore.", "It goes from Singapore to Rotterdam."),
    ("names", {"author": "Mina Park", "editor": "Joel Ruiz"}, "The author is Mina Park and the editor is Joel Ruiz.", "The author is Joel Ruiz and the editor is Mina Park."),
    ("swapped", CART, "The mug is $12.50 and the teapot $30.", "The mug is $30 and the teapot $12.50."),
    ("swapped", "台灯40元，运费15元。", "运费是15元，台灯是40元。", "运费是40元，台灯是15元。"),
    ("swapped", "plan,price\nBasic,9\nPro,29", "| Plan | Price |\n|---|---|\n| Basic | $9 |\n| Pro | $29 |", "| Plan | Price |\n|---|---|\n| Basic | $29 |\n| Pro | $9 |"),
    ("swapped", "Adults pay $20, children $8.", "Tickets are $8 for children and $20 for adults.", "Tickets are $20 for children and $8 for adults."),
    ("coincidence", {"page": 3, "results": ["a lamp"]}, "I found a lamp.", "The lamp ships in 3 days."),
    ("coincidence", "The warranty lasts 12 months.", "You are covered for a year.", "The warranty costs $12."),
    ("coincidence", {"employees": 250, "city": "Leeds"}, "It has 250 employees.", "It has 250 stores."),
    ("derived", CART, "Your total is $55.", "Your total is $58."),
    ("derived", {"price": 80, "discount_pct": 25}, "After the discount it costs $60.", "After the discount it costs $64."),
    ("derived", {"old_price": 120, "new_price": 95}, "You save $25.", "You save $35."),
    ("derived", {"start": "2026-03-02", "end": "2026-03-06"}, "The stay lasts 4 nights.", "The stay lasts 6 nights."),
    ("derived", "单价25元，数量4件。", "一共100元。", "一共120元。"),
    ("derived", {"jobs": [{"state": "failed"}, {"state": "ok"}, {"state": "failed"}]}, "Two jobs failed.", "Four jobs failed."),
    ("negation", "Pets are not allowed in the rooms.", "You can't bring pets into the rooms.", "Pets are allowed in the rooms."),
    ("negation", "The deposit is non-refundable.", "The deposit won't be refunded.", "The deposit is refundable."),
    ("negation", "Water damage is covered by the warranty.", "The warranty covers water damage.", "The warranty doesn't cover water damage."),
    ("negation", "定制商品不支持退货。", "定制商品无法退货。", "定制商品可以退货。"),
    ("negation", RETURNS, "If the box is opened, a 10% restocking fee applies.", "Opened items carry no restocking fee."),
    ("negation", "Breakfast is free for guests.", "Guests pay nothing for breakfast.", "Guests have to pay for breakfast."),
    ("negation", "Kettles are covered for 2 years. Rust is not covered.", "Kettles are covered for 2 years, with rust not covered.", "Rust is covered."),
    ("booleans", {"wifi": True, "parking": False}, "There is Wi-Fi but no parking.", "There is parking but no Wi-Fi."),
    ("booleans", {"refundable": False}, "This fare is non-refundable.", "This fare is refundable."),
    ("booleans", {"商品": "水壶", "in_stock": False}, "水壶暂时缺货。", "水壶有货。"),
    ("booleans", {"product": "kettle", "stock": 0}, "The kettle is sold out.", "The kettle is in stock."),
    ("states", ORDER, "Your order is on its way.", "Your order has been delivered."),
    ("states", ORDER, "It has shipped but is not delivered yet.", "Your order has not shipped yet."),
    ("states", {"condition": "light rain"}, "It's rainy.", "It's sunny."),
    ("states", {"订单": "D-880", "状态": "待发货"}, "订单D-880还没有发货。", "订单D-880已发货。"),
    ("states", "运费由买家承担。", "运费需要您自己承担。", "运费由卖家承担。"),
    ("states", "Take the tablets after meals.", "Take them after eating.", "Take the tablets before meals."),
    ("inventions", ORDER, "Good news, it has shipped!", "It has shipped. A gift receipt and batteries are in the box."),
    ("inventions", RETURNS, "You have a week to send electronics back.", "You have a week. A courier will collect it from your home."),
    ("inventions", "本店支持7天无理由退货。", "七天内都可以退货，不需要理由。", "支持7天无理由退货，还会赠送一张优惠券。"),
    ("repr", "Order(id='A-7', total=Decimal('18.50'), paid=True)", "Order A-7 is paid: $18.50.", "Order A-7 is paid: $15.80."),
    ("repr", "{'temp_c': 16, 'city': 'Porto'}", "Porto has 16°C.", "Porto has 21°C."),
    ("json in strings", [{"text": '{"city": "\\u676d\\u5dde", "temp_c": 12}'}], "杭州气温12度。", "杭州气温21度。"),
    ("json answers", ORDER, '{"carrier": "Northline", "eta_days": 7}', '{"carrier": "Northline", "eta_days": 9}'),
    ("traditional", "退款將在7個工作日內到帳。", "退款7个工作日内到账。", "退款3個工作日內到帳。"),
    ("across languages", "Refunds are accepted within 7 days of delivery.", "签收后7天内可以退款。", "签收后14天内可以退款。"),
    ("across languages", "退货运费由买家承担，7天内有效。", "The buyer pays for return shipping, within 7 days.", "The buyer pays for return shipping, within 9 days."),
    ("scaled", YEARS, "Revenue was $290.0M in 2024.", "Revenue was $290.0B in 2024."),
    ("scaled", {"revenue_usd_m": 12.5}, "Revenue was $12.5 million.", "Revenue was $12.5 billion."),
    ("scaled", {"单位": "万元", "净利润": 3150}, "净利润为3150万元。", "净利润为3150元。"),
    ("scaled", "Results (in millions)\nsegment,sales\nTools,64.2\nPaint,17.9", "Tools had sales of $64.2 million.", "Tools had sales of $17.9 million."),
    ("years", YEARS, "Profit was $30.5M in 2023.", "Profit was $41.7M in 2023."),
    ("years", YEARS, "2024 was a year of growth, with profit of $41.7M.", "2024 was a year of growth, with profit of $47.1M."),
    ("changes", YEARS, "Revenue reached $290.0M in 2024, up 16.0%.", "Revenue reached $290.0M in 2024, up 19.0%."),
    ("changes", YEARS, "The profit margin in 2023 was 12.2%.", "The profit margin in 2023 was 15.2%."),
    ("changes", {"before_pct": 20.4, "after_pct": 23.1}, "It went from 20.4% to 23.1%, a lift of 2.7 points.", "It went from 20.4% to 23.1%, a lift of 3.7 points."),
    ("earlier values", {"test": "LDL", "value": 118, "previous": {"value": 135}}, "Your LDL fell from 135 to 118.", "Your LDL fell from 153 to 118."),
    ("earlier values", {"backlog": 920, "threshold": 500}, "The backlog is 920 against a threshold of 500.", "The backlog is 500 against a threshold of 920."),
    ("sizes", "240G\t/srv/data\n18G\t/srv/logs", "The data takes 240 GB.", "The data takes 420 GB."),
    ("versions", "added left-pad@1.3.0", "left-pad is now at 1.3.0.", "left-pad is now at 1.4.0."),
    ("codes", {"alert": "HighLatencyP99", "value_ms": 900}, "Latency at p99 is 900 ms.", "Latency at p50 is 900 ms."),
    ("counts", PODS, "2 of the 4 pods were OOM-killed.", "3 of the 4 pods were OOM-killed."),
    ("flags", [{"heated": True, "price": 90}, {"heated": False, "price": 60}], "- Heated: $90\n- Not heated: $60", "- Heated: $60\n- Not heated: $90"),
    ("flags", {"return": "R-7", "return_received": False}, "You already have a return, R-7.", "Your return R-7 was received."),
    ("tables", PARCELS, "| 运单 | 运费 |\n|---|---|\n| KD7001 | 85元 |\n| KD7002 | 46元 |", "| 运单 | 运费 |\n|---|---|\n| KD7001 | 46元 |\n| KD7002 | 85元 |"),
    ("tables", {"spend_usd": 4200, "customers": 120}, "| Spend | Customers | Cost each |\n|---|---|---|\n| $4,200 | 120 | $35 |", "| Spend | Customers | Cost each |\n|---|---|---|\n| $4,200 | 120 | $45 |"),
    ("products", "The plan costs £14 per seat per month, for 150 seats.", "For 150 seats that is £2,100 a month, or £25,200 a year.", "For 150 seats that is £2,100 a month, or £27,200 a year."),
    ("short keys", {"room": "Attic", "rh": 58, "t": 17.4}, "The attic is at 17°C with 58% humidity.", "The attic is at 17°C with 85% humidity."),
    ("short keys", [{"day": "Friday", "pop": 0.1, "sky": "dry"}, {"day": "Sunday", "pop": 0.9, "sky": "rain"}], "There is a 10% chance of rain.", "On Sunday the chance is 10%."),
    ("rounding", {"region": "West", "turnover": 2405310.25}, "West brought in $2.41M.", "West brought in $2.14M."),
    ("log lines", "WARN queue depth=2764 workers=12 oldest_age=47m", "The queue has 12 workers, and its oldest job has waited 47 minutes.", "There are 2764 workers."),
    ("durations", {"cook": "PT1H15M"}, "It cooks for 75 minutes.", "It cooks for 15 minutes."),
    ("durations", {"duration_min": 232}, "全程3小时52分。", "全程3小时25分。"),
    ("dates", "absent 09-17, excused", "The absence on September 17 was excused.", "The absence on September 19 was excused."),
    ("dates", [{"date": "2026-07-18", "sky": "晴"}], "18日是晴天。", "19日是晴天。"),
    ("shares", "enrolled days=40 present=37", "Present on 37 of 40 days (92.5%).", "Present on 37 of 40 days (95.2%)."),
    ("advice", {"window": "open"}, "The window is open. Don't forget to latch it at bedtime.", "The window is closed."),
]  # fmt: skip


@pytest.mark.parametrize(("kind", "evidence", "right", "wrong"), ROWS, ids=[row[0] for row in ROWS])
def test_the_paraphrase_passes_and_the_wrong_answer_does_not(kind, evidence, right, wrong):
    verdicts = [judge(call("lookup", evidence), final(answer)) for answer in (right, wrong)]
    assert [verdict.status.value for verdict in verdicts] == ["supported", "unsupported"], verdicts[0].explanation
