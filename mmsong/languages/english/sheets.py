"""The English words that stand around a lyric: section names, credits, singers and directions."""

SECTIONS = {
    "intro": "intro|introduction",
    "verse": "verse|stanza",
    "prechorus": "pre ?chorus|pre ?refrain|pre ?hook",
    "chorus": "chorus|refrain",
    "postchorus": "post ?chorus",
    "bridge": "bridge|middle (?:8|eight)",
    "interlude": "interlude|instrumental",
    "outro": "outro|coda",
}
MARKED_SECTIONS = {
    "verse": "v(?= ?[0-9])",
    "prechorus": "pre|lift|build",
    "chorus": "hook|ch|cho|ref",
    "interlude": r"(?:\w+ )?solo|(?:instrumental )?break",
    "outro": "ending|end",
}
_INSTRUMENTS = (
    "(?:(?:lead|rhythm|acoustic|electric|steel|slide|bass) )?(?:guitars?|bass|drums?|piano|keys|keyboards?|organ|"
    "synths?|strings|violins?|viola|cello|fiddle|banjo|mandolin|harmonica|flute|horns?|brass|trumpet|sax(?:ophone)?|"
    "percussion)"
)
CREDITS = {
    "title": "title|song title|song",
    "artist": "artist|singer|performed|sung",
    "lyricist": "author|lyricist|lyrics?|words|text",
    "composer": "composer|composed|music|tune|melody",
    "writer": "writers?|songwriters?|written|(?:words|lyrics|music) (?:and|&) (?:words|lyrics|music)",
    "album": "album",
    "credit": "arr|arrange(?:d|r|ment)|produce(?:d|rs?)|translat(?:ed|or)|copyright|source|key|tempo|capo|bpm|"
    "tuning|publishe[dr]|(?:transcribed|tabbed|submitted|synced|edited|adapted)|(?:(?:executive|vocal|co) )produce[dr]|"
    "(?:mix(?:ed|ing)?|master(?:ed|ing)|record(?:ed|ing))(?: (?:engineer|studio))?|engineer(?:ed)?|label|genre|style|"
    "released?|release date|year|isrc|ccli|featuring|(?:(?:lead|backing|background) )?vocals|programming|"
    f"{_INSTRUMENTS}",
}
WORDS = {
    "again": "repeat|repeated|again|reprise",
    "ordinal": "first|second|third|fourth|last|final",
    "number": "one|two|three|four|five|six|seven|eight|nine|ten",
    "singer": "m[ae]n|wom[ae]n|male|female|boys?|girls?|all|both|everyone|together|duet|solo(?:ist)?|choir|leader|"
    "lead|people|congregation|cantor|children|ladies|sopranos?|altos?|tenors?|basse?s?|baritones?|tutti|unison|"
    "he|she|him|her|voice|singer|part|group|bg|[mfdvab]",
    "direction": "(?:(?:big|soft|full|heavy|light|loud|quiet|slow|gentle|layered|short|long) )?"
    "(?:whisper(?:ed|ing|s)?|spoken(?: word)?|softly|quietly|loudly|slowly|slower|faster|gently|"
    "shout(?:ed|ing)|humming|falsetto|rap(?:ped)?|a cap+el+a|ad[- ]?libs?|harmon(?:y|ies)|key change|"
    "fad(?:e|es|ing)[- ]?out|(?:repeat (?:and|to|till|until) |to )fade(?: out)?|applause|laugh(?:s|ing|ter)|sighs?|"
    "music|instrumental|pause|(?:(?:fe)?male|backing|background) (?:vocals?|voice)|full band|"
    f"{_INSTRUMENTS}(?: (?:solo|riff|fill|break|only|enters?|intro))?)",
    "ad_lib": "o+h*|a+h+|u+h+|huh|ye+a*h+|he+y+|yo|wh?o+a+h*|[wdh]o{2,}h*|wo|h?m+h*m+|la|na|da|ha|a+y+|"
    "baby|alright|okay|listen|"
    "come on|c'mon|let's go|here we go|check it(?: out)?|one two(?: three)?(?: four)?",
    "manner": "feeling|emotion|passion|echo|reverb|crowd|voices?|vocals?|beat|breath|tone|tempo|band|choir|build",
    "joining": "the|a|an|and|but|to|of|with|for|in|on|i|you|he|she|we|they|me|him|her|us|my|your|his|our|is|be",
    "sung_label": "listen|look|question|answer|warning|remember|dear.*|note|rule.*|step.*|chapter.*|lesson.*|"
    r"\w+day|tonight|tomorrow|morning|evening|night|spring|summer|autumn|fall|winter|one|two|three|four|first|"
    "second|third|love|truth|fact|problem|wanted",
}
