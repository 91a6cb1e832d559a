"""Recognising remarks: text that gives no reason. Anything else is kept in a claim."""

import re


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.MULTILINE)


_SUMMING = r"(?:in |overall |final )?(?:conclusions?|summary|verdict)|overall|final thoughts"
_SUMMARY_TITLE = _pattern(
    rf"[\W_\d]*+(?:{_SUMMING}|summary (?:table|of [\w ]{{1,40}})|references|"
    r"sources|bibliography|disclaimer|tl;?dr|bottom line|"
    r"(?:key )?takeaways?|(?:overall|final) assessment|final answer)[*_ ]*+(?::|$)"
)
_FRAME_TITLE = _pattern(
    rf"[#*_\d. ]*+(?:{_SUMMING}|introduction|overview|notes?|references|answer|compound|"
    r"prediction|analysis)[*_ ]*+(?::|$)"
)
_CLOSING = _pattern(
    r"[*_(]*+(?:---(?![-: ]*+\|)|in (?:summary|conclusion|short|sum)\b|"
    r"to (?:summari[sz]e|sum up|conclude)\b|"
    r"overall,|all in all|(?:taken )?together,|collectively,|(?:i )?hope (?:this|that)|"
    r"(?:please )?let me know|feel free|would you like|if you (?:have|need|want|would|'d)|"
    r"(?:all (?:of )?|given |for |considering |based on |due to |each of )?these (?:\w+ )?"
    r"(?:factors|reasons|points|considerations|arguments)\b)"
)
_COURTESY = _pattern(
    r"(?:(?:sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|alright|hello|hi|bye|"
    r"(?:that['’]s an? )?(?:great|good|excellent|interesting) question|good luck|"
    r"thanks?(?: you)?(?: for (?:asking|\w+ question))?)(?:[!.]++\s*+|,\s*+(?=here|let|I\b)))++"
)
# The writer speaks of itself or to the reader: an offer, a refusal or a disclaimer.
_ASIDE = _pattern(
    r"[*_( ]*+(?:(?:please )?note(?: that|[*_]*+:)[*_ ]*+)?(?:(?:i )?hope (?:this|that) help|"
    r"(?:please )?let me know|feel free|would you like|do you want me|(?:shall|should) I\b|"
    r"if you(?:['’]d| would)? (?:like|want|need)(?:,| more| me| further)|"
    r"(?:I['’]m |I am |I['’]d be )?(?:sorry|happy to|glad to)\b|I apologi[sz]e|"
    r"I(?: can(?:not|['’]t)|(?: am|['’]m) (?:unable|not able) to) (?:help|assist|provide|answer|"
    r"explain|determine)|(?:please|could you) provide|as an AI\b[^,]{0,30}, I (?:can|do) ?n|"
    r"(?:this|the above|my) (?:analysis|assessment|answer|explanation|prediction) is "
    r"(?:based|only|purely|speculative|qualitative|theoretical)|"
    r"experimental (?:validation|verification|confirmation) (?:is|would be) )"
)

# A bare verdict has one of these words, and otherwise only formulas and words that say nothing.
_VERDICT = (
    r"(?:un|non)?synthesi[sz]\w*|predict(?:ion|ed)?|verdict|answer|label|classification|compound|"
    r"formula|confidence|probability|yes|no|boxed"
)
_VERDICT_WORD = re.compile(rf"\b(?:{_VERDICT})\b")
_EMPTY_WORD = re.compile(
    rf"{_VERDICT}|the|an?|this|that|it|s|i|we|my|is|are|be|to|of|for|in|and|or|not|non|can|cannot|"
    r"could|should|would|will|may|might|(?:un)?likely|probably|indeed|therefore|thus|hence|so|"
    r"most|very|highly|expected|considered|appears|seems|believe|think|conclude|given|provided|"
    r"described|based|on|above|inorganic|material|description|information|question|interest|final|"
    r"positive|negative|possible|unknown|true|false|high|medium|moderate|low|level|score|why|made|"
    r"explanation|reason(?:s|ing)?|text"
)
_FORMULA = re.compile(r"(?!FCC|BCC|HCP|CCP)(?:[A-Z][a-z]?+[\d₀-₉]*+)++")
_FIELD = _pattern(
    r"[*_]*+(?:(?:space group|crystal system|composition|result|id)[*_]*+:[*_ ]*+[^\s.]++|"
    r"n/a|none|null|nan|true|false|\(?(?-i:[PU])\)?(?: \([\w ]{1,30}\))?)[*_.]*+"
)

_REASONS = (
    r"reasons|considerations|arguments|aspects|criteria|(?<!tolerance )(?<!structure )factors|"
    r"(?<!melting )(?<!boiling )(?<!lattice )(?<!k-)points"
)
_NAMES_REASONS = _pattern(rf"\b(?:{_REASONS}|(?:un)?synthesi[sz]\w*|why|explanation)\b")
_LEAD_IN = _pattern(
    r"[*_]*+(?:\w+, )?(?:(?:here|below)(?: is| are|['’]s)\b|let(?:['’]s| us| me)\b|"
    r"(?:I|we)(?: will|['’]ll| need to) (?:explain|analy[sz]e|consider|examine|go|look|list)|"
    r"to (?:determine|assess|evaluate|decide|explain) (?:whether|if|why|the synthes))"
)
_COUNTED = r"several|following|few|many|various|multiple|some|number of|two|three|four|five"
_COUNTS_REASONS = _pattern(rf"\b(?:{_COUNTED}) (?:[\w-]{{1,20}} ){{0,3}}(?:{_REASONS})\b")
_ANNOUNCES = _pattern(
    rf"\b(?:{_REASONS}|ways|following|follows|includ(?:es?|ing)|examples?|{_COUNTED})\b|"
    r"\b(?:as|because|since|by|to|of|for|that|are)[*_]*+:"
)
_OWN_CAUSE = _pattern(
    r"\b(?>because of|because|since|due to|owing to|thanks to|, so|which (?:means|makes)|"
    rf"such as|including|namely) (?!(?:the |a |these )?(?:{_COUNTED}|{_REASONS}|combination)\b)|"
    r"\w: \w{1,30} \w"
)
_GROUP_TITLE = _pattern(
    rf"[#*_ ]*+(?:(?:\w+ ){{0,2}}(?:{_REASONS})(?: (?:for|against|in|why|that|\w+ing)\b.*)?|pros|"
    r"cons|for|against|why\b.*synthesi.*|explanation|reasoning|rationale|justification)[*_: ]*+"
)
_CLAUSE_WORD = _pattern(r"\b(?:it|its|this|that|these|they|we|is|are|has|have|was|can|so|gives)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s++(?=[A-Z*])|(?<=[.!?:])\n")


def is_frame_title(text: str) -> bool:
    """A title such as "Introduction" or "Conclusion", which names no reason."""
    return bool(_FRAME_TITLE.match(text) or _SUMMARY_TITLE.match(text))


def is_summary_title(text: str) -> bool:
    return bool(_SUMMARY_TITLE.match(text))


def is_group_title(text: str) -> bool:
    """A title over several reasons, such as "Factors against"."""
    return len(text) < 120 and bool(_GROUP_TITLE.fullmatch(text))


def is_label(text: str) -> bool:
    """A few words with no markup that serve as a heading, such as "Charge balance:"."""
    words = re.fullmatch(r"[^\W\d][\w/&()'’-]*+(?: [\w/&()'’-]++){0,4}:?", text)
    return bool(words) and text[0].isupper() and not _CLAUSE_WORD.search(text)


def ends_reasons(paragraph: str) -> bool:
    """Whether a paragraph is no part of the reason above it."""
    titled = paragraph.startswith(("#", "**")) and _SUMMARY_TITLE.match(paragraph)
    return bool(titled or _CLOSING.match(paragraph) or _FRAME_TITLE.match(paragraph))


def is_closing(paragraph: str) -> bool:
    """A summary or an offer, provided that the reasons came before it."""
    return bool(_CLOSING.match(paragraph) or _SUMMARY_TITLE.match(paragraph))


def is_remark(text: str, *, leading: bool = False) -> bool:
    """Whether no sentence gives a reason. A lead-in counts only if something follows it."""
    return all(
        _is_verdict(sentence)
        or (_ASIDE.match(sentence) and not _OWN_CAUSE.search(sentence, len("Please note:")))
        or (leading and is_lead_in(sentence))
        for sentence in _SENTENCE_END.split(without_courtesy(text)[1])
        if sentence
    )


def is_lead_in(sentence: str) -> bool:
    """Whether the sentence only says that reasons follow."""
    says = (
        _LEAD_IN.match(sentence)
        or _COUNTS_REASONS.search(sentence)
        or (introduces(sentence) and names_reasons(sentence))
    )
    return bool(says) and not _OWN_CAUSE.search(sentence)


def announces_list(sentence: str) -> bool:
    """Whether a list follows the sentence, as after "They differ in several ways:"."""
    weak = introduces(sentence) and _ANNOUNCES.search(sentence) and not _OWN_CAUSE.search(sentence)
    return bool(weak) or is_lead_in(sentence)


def names_reasons(sentence: str) -> bool:
    return bool(_NAMES_REASONS.search(sentence))


def introduces(text: str) -> bool:
    return text.rstrip("*_").endswith((":", "："))


def without_courtesy(text: str) -> tuple[str, str]:
    """An opening such as "Sure!", and the rest."""
    end = found.end() if (found := _COURTESY.match(text)) else 0
    return text[:end], text[end:]


def last_sentence(text: str) -> tuple[str, str]:
    """What comes before the last sentence, and that sentence."""
    start = max((end.end() for end in _SENTENCE_END.finditer(text)), default=0)
    return text[:start].rstrip(), text[start:]


def _is_verdict(sentence: str) -> bool:
    if _FIELD.fullmatch(sentence):
        return True
    lower = sentence.lower()
    rated = "confidence" in lower or "probability" in lower
    return bool(_VERDICT_WORD.search(lower)) and all(
        _EMPTY_WORD.fullmatch(word.lower())
        or _FORMULA.fullmatch(word)
        or (word.isdigit() and (rated or not re.search(r"(?:^|\s)[-−]?\d", sentence[:300])))
        for word in re.findall(r"[^\W_]+", sentence)
    )
