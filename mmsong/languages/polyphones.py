"""Readings, by context, of the Mandarin characters that pypinyin's phrases most often get wrong in lyrics."""

import re

_NUMBER = "[一两三四五六七八九十百千万几双]"
# For each character, the readings and the contexts that call for them. `_` stands for the character. The first match
# wins, an empty context always matches, and a character that nothing matches keeps pypinyin's reading.
_CONTEXTS = {
    "弹": (("dan4", "[子炸导炮核流枪中泪榴]_|_[药壳孔幕雨头痕弓丸]"), ("tan2", "")),
    "数": (
        ("shu4", "[无多少招命定倍分人岁次字算变指函悉劫礼气全半计约][有的]?_(?![着不])|[心有]中?有_|尽_[^星]"),
        ("shu4", "_[字学码量据目百千万十载年日次言值]"),
        ("shu3", ""),
    ),
    "背": (("bei1", "_(?:着(?!光)|[起包负债]|不[动起]|行囊|书包|黑锅)|(?<![的在马牛你我肩后手脊])_上"), ("bei4", "")),
    "长": (
        ("zhang3", "_(?:[大成出高满着了胖辈进相](?!思|[守伴依随忆])|不[大出高]|得)|(?<![一此余人今半])生_"),
        ("zhang3", "[成家校班队兄师首学部市局船增滋疯助]_"),
        ("chang2", ""),
    ),
    "重": (
        ("zhong4", "[沉保珍尊慎郑严体隆贵稳负看太很更越最承失厚浓凝]_(?![新复逢])"),
        ("chong2", f"_[新来复写逢叠现生演播温返回启建拾头圆聚遇合组蹈重唱读走游燃获归申提整塑阳见]|(?:{_NUMBER}|重)_"),
        ("zhong4", ""),
    ),
    "地": (
        ("de5", r"(.)\1_(?![方球])."),
        (
            "di4",
            "[天大土原满遍一之草禁何落倒在的此陆场各内外异特扫雪绿荒基圣余境田阵墓山平盆谷湿领园随席着入两故旧属伏海沙泥]_",
        ),
        ("di4", "_(?:[方球上下图点狱铁板址平步区位带老久主毯震里理心裂动]|面(?!对)|$| )|(?:^| )_|死心塌_|脚踏实_"),
        ("de5", ""),
    ),
    "得": (
        ("de5", "[舍恨怪顾巴记由怨见]不_|[看听找做想等感受猜]_到"),
        ("de2", "_[到失意罪逞知以偿]|[获取赢难心不所只自未可应独终必会能赚换难一幸何有求]_|(?:^| )_"),
        ("dei3", "(?:[我你他她们还总就都也非]|还是)_."),
        ("de5", ""),
    ),
    "着": (
        (
            "zhao2",
            "[睡找猜摸够用犯见管]不_|[睡找猜摸够用犯管]得_|睡_(?![的觉])|_[急迷火凉魔](?!.)|(?<![带跟看])_[急迷魔]|_了[火迷魔]",
        ),
        ("zhuo2", "[执沉衣附]_|_[陆落](?!.)|不_|为.{1,3}_想"),
        ("zhe5", ""),
    ),
    "了": (("liao3", "(?<![要是好])不_|[受忘免]得_|_[解却断结无]|[明未]_$"),),
    "只": (("zhi1", f"{_NUMBER}_(?![是有要为想能剩愿])|_身|船_"),),
}
_RULES = {
    character: [(reading, re.compile(context.replace("_", "\0") or "\0")) for reading, context in contexts]
    for character, contexts in _CONTEXTS.items()
}
_WRITES = re.compile("(?<![显名土原巨])著(?![名作称])")


def read_in_context(text: str) -> dict[int, str]:
    """Return the pinyin, by position, of each character of a simplified line that its context decides."""
    text = _WRITES.sub("着", text)  # Traditional text writes 着 as 著, and OpenCC leaves it so.
    found = {}
    for place, character in enumerate(text):
        window = f"{text[max(0, place - 5) : place]}\0{text[place + 1 : place + 5]}" if character in _RULES else ""
        if reading := next((name for name, context in _RULES.get(character, ()) if context.search(window)), None):
            found[place] = reading
    return found
