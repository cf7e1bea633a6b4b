"""By language code, the words that do not affect a phrase's meaning: articles and "please".

An article that is also a number or a particle is excluded: German "ein" also means "on", and French
"un" also means "one".
"""

FILLERS = {
    "en": "a an the please",
    "ca": "el la els les sisplau",
    "cs": "prosím",
    "da": "venligst",
    "de": "der die das den dem des bitte",
    "el": "ο η το οι τα τον την παρακαλώ",
    "es": "el la los las",
    "fr": "le la les",
    "hu": "a az kérem kérlek",
    "it": "il lo la i gli le",
    "nl": "de het alsjeblieft alstublieft",
    "pl": "proszę",
    "pt": "o a os as",
    "ru": "пожалуйста",
    "sv": "tack",
    "tr": "lütfen",
}
