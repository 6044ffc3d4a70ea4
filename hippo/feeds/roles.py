"""What a column's name suggests that it holds."""

import re
from collections.abc import Iterable

_SERVICE = "(se?rvi?ce?|svc)"
_NUMBER = "(id|n(um(ber)?|o|br))"
_PATIENT = "(.*(patient|ptnt|pat|member|mbr)|(.*_)?pt)"
# Over a name in lower case, with _ between its words. The likeliest comes first.
_NAMES = {
    "id": [
        r"(?!.*(orig|prev|prior))(.*_)?(trans(action)?|txn|tran|record|event|pde)_?(id|n(um(ber)?|o|br)|key)",
        r"(?!.*(orig|prev|prior))(.*_)?(claim|clm|auth(orization)?)_?(id|n(um(ber)?|o|br)|key|ref(erence)?)?",
        r"(unique_|row_)?id|uuid|icn|tcn",
    ],
    "claim": [rf"(?!.*(orig|prev|prior))(.*_)?(claim|clm)_?((gro?u?p|control|cntl)_?)?({_NUMBER}|key)?", "icn|tcn"],
    "line": [rf"(.*_)?line(_?{_NUMBER})?"],
    "sequence": [
        r"(.*_)?(seq(uence)?|sqnc|ver(sion)?|vrsn|revision|iteration)(_?(id|n(um(ber)?|o|br)|code|cd))?",
        r"(.*_)?(adj(ust(ment)?|stmt)?|resubmission)_?(n(um(ber)?|o|br)|count(er)?|cnt)",
    ],
    "npi": [
        rf".*(pharm|phcy|phrm|dispens|store|{_SERVICE}_pr).*npi.*",
        r"(?!.*(pre?scr|physician|doctor|md_)).*npi.*",
        rf"(pharm\w*|{_SERVICE}_pro?v(i?de?r)?|provider)(_?id)?",
    ],
    "ndc": [r".*ndc(?!.*(desc|name)).*", rf"prod(uct)?_({_SERVICE}_)?(id|code)|drug_(id|code)|national_drug_code"],
    "amount": [
        r"(?!(.*_)?(date|dt|on|at|time|ts|qty|quantity|days?|(re)?fills?|code|cd|id|ind|flag|type|basis|status)(_|$))"
        r".*(amt|amount|paid|pay(ment)?(_|$)|price|cost|cst|fee|tax|deduct|coins|allowed|charge|billed|due|total).*"
    ],
    "price": [
        r"((claim|rx|total)_)?(price|cost|amount|amt)|(total_)?(allowed(_(amt|amount))?|(amt|amount)_allowed)",
        r"tot(al)?_(rx|drug|claim)_(cost|cst|price)(_(amt|amount))?",
    ],
    "plan_paid": [
        r".*(plan|payer|insur|client).*(paid|pay|pd|amt|amount|due).*",
        r"((tot(al)?|net)_)?(paid(_(amt|amount))?|(amt|amount)_paid)",
    ],
    "patient_paid": [rf"{_PATIENT}_?(paid|pay|pd|resp|amt|amount|cost).*"],
    "patient_share": [r".*(co_?pay|deduct|co_?ins).*"],
    "cost_part": [r"(?!.*(submit|billed)).*(ingr|disp.*fee|tax|incentive|admin.*fee).*"],
    "total_paid": [r"tot(al)?_(amt|amount)_(paid|pd)"],
    "billed": [r".*(gross.*due|submit|billed|charge|usual|(^|_)u_?(and_)?c(_|$)).*"],
    "quantity": [r".*(qty|quantity).*(disp|dspns).*|.*(disp|metric).*(qty|quantity).*", r".*(qty|quantity).*|units"],
    "timestamp": [
        r".*(service|srvc|svc|fill|dispens).*(date|dt).*|(date|dt).*(service|svc|fill|dispens).*|dos",
        r"timestamp|(claim_|rx_)?date|filled(_on|_at)?",
    ],
    "order": [r".*(adjud|process|submit|post|trans|txn).*(_at|_on|date|dt|time|_ts).*|(date|time).*(adjud|process).*"],
    "status": [
        r"(?!.*(dispens|dspns|member|elig|network|formul|marital))(.*_)?(status|stat|sts)(_.*)?",
        r"(.*_)?(trans\w*|txn|tran|claim|clm|record|rec|action|change)_?(type|code|cd|ind(icator)?)",
        r"(.*_)?(response|action|op(eration)?|dml|adj(ust(ment|ed)?|stmt)?|reject(ed)?|denied|denial|final)(_.*)?",
        r"(.*_)?(is_)?(paid|active|current|latest|credit|debit)(_(ind(icator)?|flag|flg|yn))?",
    ],
    "undoing": [
        r".*(revers|rvrs|void|delet|dltn|cancel|supersed|replaced).*|(.*_)?(rev|del)(_(ind|flag|flg|cd|code))?"
    ],
    "original": [r".*(orig|prev|prior|reverse[sd]).*(id|num|number|no|nbr|claim|ref).*"],
    "rx": [r"(rx|prescription|script)(_.*)?_?(num(ber)?|no|nbr|id|ref)|rx|prescription"],
    "fill": [r"(re)?fill_?(num(ber)?|no|nbr|code|cd)?|new_refill.*"],
}


def named(role: str, columns: Iterable[str]) -> list[str]:
    """The columns whose names suggest the role, the likeliest first."""
    words = {name: _words(name) for name in columns}
    return list({name: None for form in _NAMES[role] for name in words if re.fullmatch(form, words[name])})


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name.replace("#", " no")).strip("_").lower()
