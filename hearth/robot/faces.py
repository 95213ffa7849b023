"""The face that goes with a sentence. It goes by English words and marks, and is otherwise neutral."""

import re

_CUES = {
    "laughing": r"\b(ha(ha)+|he(he)+|hilarious|funny)\b",
    "crying": r"\b(heartbroken|in tears)\b",
    "sad": r"\b(sorry|sad|miss you|afraid)\b",
    "angry": r"\b(angry|furious|unfair)\b",
    "sleepy": r"\b(good ?night|sleepy|sleep well)\b",
    "doubtful": r"\b(hmm+|not sure|i wonder|perhaps)\b",
    "happy": r"\b(glad|happy|lovely|love|wonderful|thank you|hello|good morning)\b|!",
}
_DENIED = re.compile(r"(\bnot|n['’]t|\bnever) (?!sure)[\w ]+!?", re.IGNORECASE)


def face_for(sentence: str) -> str:
    sentence = _DENIED.sub("", sentence)
    return next((face for face, cue in _CUES.items() if re.search(cue, sentence, re.IGNORECASE)), "neutral")
