"""The spoken names of units and currencies."""

from typing import NamedTuple

from fst_confuse.language.english.expressions import parse_lookup_table


class Currency(NamedTuple):
    singular: str
    plural: str
    subunit_singular: str = "cent"
    subunit_plural: str = "cents"


CURRENCIES = {
    "$": Currency("dollar", "dollars"),
    "£": Currency("pound", "pounds", "penny", "pence"),
    "€": Currency("euro", "euros"),
    "¥": Currency("yen", "yen"),
    "₹": Currency("rupee", "rupees"),
}

PLURAL_MARKER = "*"  # follows the word of a unit's name that takes the plural suffix

# A lower-case key matches any case. Where possible, a word that the lexicon lacks is written as
# several words that it has.
UNITS = parse_lookup_table("""
    ns: nanosecond*; μs: micro second*; ms msec: millisecond*, m s; s: second*, s;
    sec secs: second*, sec*; min mins: minute*, min*; h: hour*, h; hr hrs: hour*; wk wks: week*;
    d: day*, d; D: d; mo mos: month*; yr yrs: year*;
    nm: nanometer*, nautical mile*; μm: micrometer*, micron*; mm: millimeter*, mil*, m m;
    cm: centimeter*, c m; m: meter*, minute*, million, m; M: million, meter*, m;
    km kms: kilometer*, k, k m; in: inch*; ft: foot*; yd yds: yard*; mi: mile*;
    cm2: square centimeter*; m2 sqm: square meter*, meter* squared; km2: square kilometer*;
    ft2 sqft: square foot*; m3: cubic meter*; cm3: cubic centimeter*;
    ha: hectare*;
    mcg μg: microgram*; mg: milligram*, m g; g: gram*, g; G: g; kg kgs: kilogram*, kilo*, k g;
    oz: ounce*; floz: fluid ounce*; lb lbs: pound*;
    ml: milliliter*, mil*, m l; cl: centiliter*; dl: deciliter*; l: liter*, l; cc: c c, c c's;
    tsp tsps: teaspoon*; tbsp tbsps tbs: tablespoon*; pt: point, point*, pint*; pts: point*;
    qt qts: quart*; gal gals: gallon*; doz: dozen; pc pcs: piece*; pk: pack*; px: pixel*;
    mph: mile* per hour, mile* an hour, m p h;
    kph kmh: kilometer* per hour, kilometer* an hour, k p h;
    kt kts kn: knot*; mpg: mile* per gallon, m p g; rpm: r p m, revolution* per minute;
    bpm: b p m, beat* per minute; fps: f p s, frame* per second; wpm: word* per minute;
    ppm: p p m, part* per million; psi: p s i; hp: horsepower, h p;
    pa: pascal*; hpa: hectopascal*; kpa: kilo pascal*; mbar: milli bar*;
    mmhg: millimeter* of mercury; mmol: milli mole*; meq: milli equivalent*; iu: i u, unit*;
    hz: hertz; khz: kilo hertz; mhz: megahertz; ghz: gigahertz; db: decibel*, d b;
    kb: kilobyte*, k b, k; mb: megabyte*, meg*, m b; gb: gigabyte*, gig*, g b;
    tb: terabyte*, t b; kbps: kilo bit* per second, k b p s; mbps: megabit* per second, m b p s;
    gbps: gigabit* per second, g b p s; mp: mega pixel*, m p;
    mv: milli volt*; v: volt*, v; kv: kilo volt*, k v; ma: milli amp*; A: amp*, a.;
    mah: milli amp hour*, m a. h; w: watt*, w; kw: kilowatt*; MW: megawatt*; mW: milli watt*;
    wh: watt hour*; kwh: kilowatt hour*; Ω: ohm*; lm: lumen*; lx: lux;
    cal: calorie*; kcal: calorie*, kilo calorie*, k cal; kj: kilo joule*;
    ° deg: degree*; °c: degree* celsius, degree*, celsius, degree* c, degree* centigrade;
    °f: degree* fahrenheit, degree*, fahrenheit, degree* f;
    C: c, celsius, degree* celsius, degree*; F: f, fahrenheit, degree* fahrenheit, degree*;
    %: percent; ¢: cent*; p: p, pence; k: k, thousand; K: k, thousand, kelvin; bn: billion;
    x ×: x, times; usd: dollar*, u s dollar*, u s d; eur: euro*; gbp: pound*, g b p
""")  # fmt: skip

# Units that are written in full. They need a rule after a fraction, a range or a slash.
UNIT_NOUNS = parse_lookup_table("""
    cup cups: cup*; teaspoon teaspoons: teaspoon*; tablespoon tablespoons: tablespoon*;
    inch inches: inch*; foot feet: foot*; mile miles: mile*; pound pounds: pound*;
    ounce ounces: ounce*; pint pints: pint*; gallon gallons: gallon*; liter liters: liter*;
    second seconds: second*; minute minutes: minute*; hour hours: hour*; day days: day*;
    night nights: night*; week weeks: week*; month months: month*; year years: year*;
    degree degrees: degree*; turn turns: turn*; tank tanks: tank*; percent: percent
""")

# Irregular plurals, and plurals that the lexicon lacks, written as the homophonous possessive.
_PLURALS = {"foot": "feet", "inch": "inches"} | {
    noun: noun + "'s" for noun in ("min", "sec", "amp", "meg", "pascal", "lumen", "megabit")
}


def get_unit_names(unit: str) -> list[str]:
    """Return the uninflected names of an abbreviated unit, or [] if it is not one."""
    key = unit.replace(" ", "").replace(".", "")
    return UNITS.get(key) or UNITS.get(key.lower(), [])


def inflect_unit_name(name: str, *, plural: bool) -> str:
    """Remove the `PLURAL_MARKER` from `name`, and pluralise the word before it if `plural`."""
    stem, marker, suffix = name.partition(PLURAL_MARKER)
    if not (marker and plural):
        return stem + suffix
    prefix, space, noun = stem.rpartition(" ")
    return prefix + space + _PLURALS.get(noun, noun + "s") + suffix
