"""The literals that every secret holds. The prefilter and the full scan both start from these.

The hooks' fast path imports this, so it imports nothing.
"""

PRIVATE_KEY = "private key"
URL_PASSWORD = "password in a URL"
AWS_SECRET = "AWS secret key"

# How each provider's keys begin. What may follow is the detector's business.
_PREFIXES = {
    "1Password token": b"ops_eyJ",
    "age secret key": b"AGE-SECRET-KEY-",
    "Anthropic key": b"sk-ant-",
    "API key": b"sk-",
    "Atlassian token": b"ATATT",
    "AWS access key": b"AKIA ASIA",
    "AWS Bedrock key": b"ABSK",
    "CircleCI token": b"CCIPAT_",
    "Databricks token": b"dapi",
    "DigitalOcean token": b"dop_v1_ doo_v1_ dor_v1_",
    "Docker Hub token": b"dckr_",
    "Doppler token": b"dp.pt.",
    "Figma token": b"figd_",
    "GitHub token": b"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
    "GitLab token": b"glpat- gldt- glrt- glptt- glcbt- gloas- glagent-",
    "Google key": b"AIza AQ.Ab8 GOCSPX- ya29.",
    "Grafana token": b"glc_ glsa_",
    "Groq key": b"gsk_",
    "Heroku key": b"HRKU-",
    "Hugging Face token": b"hf_",
    "LangSmith key": b"lsv2_",
    "Linear key": b"lin_api_",
    "Notion token": b"ntn_",
    "npm token": b"npm_",
    "NVIDIA key": b"nvapi-",
    "OpenAI key": b"sk-proj- sk-svcacct- sk-admin-",
    "OpenRouter key": b"sk-or-",
    "Perplexity key": b"pplx-",
    "PlanetScale password": b"pscale_",
    "Postman key": b"PMAK-",
    "Pulumi token": b"pul-",
    "PyPI token": b"pypi-Ag",
    "Replicate token": b"r8_",
    "RubyGems key": b"rubygems_",
    "SendGrid key": b"SG.",
    "Sentry token": b"sntrys_ sntryu_",
    "Shopify token": b"shpat_ shpss_",
    "Slack token": b"xox xapp-",
    "Slack webhook": b"hooks.slack.com/",
    "Stripe key": b"sk_live_ rk_live_ whsec_",
    "Supabase token": b"sbp_",
    "Tailscale key": b"tskey-",
    "Vault token": b"hvs. hvb.",
    "xAI key": b"xai-",
}
_MARKS = {
    PRIVATE_KEY: (b"PRIVATE KEY-----", b"PRIVATE KEY BLOCK-----"),
    AWS_SECRET: (b"secret_access_key", b"SECRET_ACCESS_KEY", b"ecretAccessKey", b"AWS_SECRET_KEY"),
}
# Shortest first, so that where two fit the longer names the key.
_PROVIDERS = sorted(
    ((prefix, what) for what, prefixes in _PREFIXES.items() for prefix in prefixes.split()),
    key=lambda pair: len(pair[0]),
)
_KEY_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./+"
_ONLY_KEY_BYTES = bytes(byte if byte in _KEY_BYTES else ord(" ") for byte in range(256))
_SHORTEST_TAIL = 16
LONGEST_LOGIN = 400


def readable(content: bytes) -> bytes:
    """Remove the NULs from content, so that a key in a UTF-16 file reads like any other."""
    return content.replace(b"\0", b"")


def find(text: bytes) -> dict[int, str]:
    """Each offset at which a secret may be, and what it would be."""
    found = {at: URL_PASSWORD for at in _offsets(text, b"://") if _has_login(text, at + 3)}
    for what, marks in _MARKS.items():
        for mark in marks:
            found |= dict.fromkeys(_offsets(text, mark), what)
    # Little of a text is words long enough for a key, and few prefixes occur in those.
    words = text.translate(_ONLY_KEY_BYTES).split()
    long_words = b" ".join([word for word in words if len(word) > _SHORTEST_TAIL])
    for prefix, what in _PROVIDERS:
        if prefix not in long_words:
            continue
        for at in _offsets(text, prefix):
            if _starts_word(text, at) and _may_be_random(text, at + len(prefix)):
                found[at] = what
    return found


def _offsets(text: bytes, literal: bytes) -> list[int]:
    offsets = []
    at = -1
    while (at := text.find(literal, at + 1)) >= 0:
        offsets.append(at)
    return offsets


def _has_login(text: bytes, at: int) -> bool:
    login, sign, _ = text[at : at + LONGEST_LOGIN].partition(b"/")[0].partition(b"@")
    return bool(sign) and b":" in login and len(login.split()) == 1


def _starts_word(text: bytes, at: int) -> bool:
    # The letters of an escape, as in \n or %20, belong to no word.
    before = text[max(at - 3, 0) : at]
    return not before[-1:].isalnum() or before[-2:-1] == b"\\" or before[-3:-2] == b"%"


def _may_be_random(text: bytes, at: int) -> bool:
    """Whether the text here could be a key. It is not in names such as hf_hub_download and npm_config_user_agent."""
    ahead = text[at : at + 64]
    tail = ahead[: len(ahead) - len(ahead.lstrip(_KEY_BYTES))]
    return len(tail) >= _SHORTEST_TAIL and bool(tail.strip(b"abcdefghijklmnopqrstuvwxyz_-./"))
