"""English word lists for writing lyrics: which words may be used, and which cannot end a line."""

import re

from mmsong.languages.base import words_of

WEAK = words_of("a an the and or but nor of to at in on by for from with as than")
"""Words that sound wrong on a strong beat."""
BAD_ENDINGS = WEAK | words_of(
    "if because into onto unto upon among between toward towards without until till unless whether although while "
    "my your our their its thy whose every each such very no which who whom when where how what i he she we they "
    "is are was were has had having being gonna wanna gotta "
    "i'm i'll i've i'd you're you'll you've you'd we're we'll we've we'd they're they'll they've they'd "
    "he'll he'd she'll she'd it'll it'd who'd who'll who've who're why'd would've his "
    "it's like just about that any"
)
"""Words that need another after them. So does any that ends in 's."""

NEGATIONS = "no|not|never|none|nothing|nobody|nowhere|nor|neither|without|cannot|hardly|.+n't"
SYNONYMS = {
    "enormous": "huge",
    "at this moment": "now",
    "departed": "left",
    "sad": "unhappy",
    "a lot of": "many",
    "automobiles": "cars",
    "is able to": "can",
    "start": "begin",
    "beneath": "under",
    "going back": "returning",
    "rapidly": "fast",
    "conceals": "hides",
}
CONTRACTIONS = {
    **{
        f"{who} {verb}": who + short
        for verb, short, subjects in (
            ("am", "'m", "I"),
            ("are", "'re", "you we they"),
            ("is", "'s", "he she it that there what"),
            ("will", "'ll", "I you he she we they"),
            ("have", "'ve", "I you we they"),
            ("would", "'d", "I you he she we they"),
        )
        for who in subjects.split()
    },
    **{"do not": "don't", "will not": "won't", "cannot": "can't", "let us": "let's", "going to": "gonna"},
    **{
        "want to": "wanna",
        "because": "'cause",
        "until": "till",
        "upon": "on",
        "although": "though",
        "around": "'round",
    },
}

_SHORT = words_of(
    "a i to of in is it we my be he do on me so if at as no go up an or by us am oh ah hi ox "
    "the you and for was not are all but get can got how out she one his her see who why him our had did has let now "
    "any say two way put off too man i'm new big old lot own ask day saw may try guy use bad few men run bit end its "
    "hit pay set son car cut sit far eat job buy met six die boy ten dad mom top kid yet hot bet war yes gun red fun "
    "ran fix lie eye win act dog owe bed air rid ago law mad fly ice won lay i'd key due nor sun beg fit box art age "
    "bag sea low sad bar gas bus cop cup led cry dig ate add arm cat tie sat tea sky dry oil pop hey leg sir wet hat "
    "fan rip tip odd fed map van rat hid joy spy egg tax rob pot pig ear bow mix ill cab rub bug sin aim pet hug pin "
    "tap dug row bid toy pen pie aid cow bye lit jet pit raw bat mud hop ton shy nut log jam mob sum cap net lap rot "
    "pal web bay tin hip fry fur vow toe fox fee lip ray lad ink bee pan fog mug dip wax lid zoo jar gin sew gap ace "
    "rum nap den sip rug jaw rod tan dam hay ash rib inn oak rag wow dye nod axe eve icy dim hut wit owl wed woo hen "
    "sly hum sow elf awe gem paw bud woe tug foe apt sob urn rye ivy dew"
)
"""The only words of up to three letters: a word list has too many abbreviations and fragments among those."""
_FRAGMENTS = words_of(
    "comp para meta mega anti semi temp info prep feds vive bona casa fora yous cant wont bout grad frat lakh lire "
    "yuan ming sync subs revs pros cons hots intra inter multi micro macro whup dibs ammo auto"
)
_OLD_OR_HOLY = words_of(
    "thee thou thy thine thyself ye hath hast doth dost shalt wilt unto methinks o'er hither thither whence thence "
    "god gods goddess lord lords jesus christ savior saviour messiah almighty lamb amen hallelujah gospel bible "
    "holy holiness divine sacred salvation redeemer redemption redeem praise praises praised worship glory sin sins "
    "sinner sinners sinned satan cross throne saint saints church kingdom righteous righteousness blessed mercy behold"
)
# Profanity, sex, slurs and insults; and names for groups of people, about whom a language model may say anything.
_BLOCKED = re.compile(
    r".*(fuck|shit|bitch|cunt|nigg|whore|slut|piss|damn|goddam|porn|sex|retard|masturbat|prostitut|molest|asshole"
    r"|cocksuck|dickhead|pa?edophil|suicid|fagg|bollock|douche|incest|genital|orgasm).*"
    r"|(anal|anus|arse|ass|badass|dumbass|jackass|bastard|blowjob|boner|boob|breast|bugger|butt|cock|condom|crap|crotch"
    r"|dick|dildo|dong|erection|erotic|fanny|fart|freaking|frigging|hell|hooker|horny|hump|jerk|kinky|nipple|nude"
    r"|orgy|panties|panty|pecker|pee|penis|pervert|pimp|poop|prick|pubic|puss|pussies|rape|raping|rapist|screw|semen"
    r"|shag|shat|skank|sperm|stripper|suck|testicle|threesome|tit|titties|turd|twat|vagina|wank|wench|willy"
    r"|chink|coon|cripple|darkie|darky|dyke|fag|gook|gringo|gypsies|gypsy|homo|idiot|imbecile|lynch|midget|moron|nazi"
    r"|negro|oriental|queer|redneck|savage|sissy|spastic|squaw|tranny|hitler|scum|slave|junkie"
    r"|african|arab|asian|blacks|whites|chinese|gay|indian|jew|jewish|lesbian|mexican|muslim)"
    r"(d|s|es|'s|[gpt]?(ed|ing|er|ers|y))?"
)
_INNOCENT = words_of("butter peeped peeping shatter shatters")


def is_blocked(word: str) -> bool:
    """Tell whether a word in lower case is profane or hateful."""
    return word not in _INNOCENT and bool(_BLOCKED.fullmatch(word))


def is_whole(word: str) -> bool:
    """Tell whether an entry of a lower-case word list is a word, and not a fragment or an abbreviation."""
    stem = word.removesuffix("'s")
    if not re.fullmatch(r"[a-z]+('[a-z]+)?", word) or stem in _FRAGMENTS:
        return False
    return len(stem) > 3 or stem in _SHORT or stem in _OLD_OR_HOLY


def is_plain(word: str) -> bool:
    """Tell whether a word in lower case suits a modern, secular song."""
    return word.removesuffix("'s") not in _OLD_OR_HOLY
