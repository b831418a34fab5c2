"""The headers of every response, and the pages that the server draws itself."""

import jinja2

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; media-src blob:; img-src data:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("thinslice.study"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def render(template: str, **values: object) -> str:
    """The HTML of one of the `templates`, with every text in `values` escaped."""
    return _TEMPLATES.get_template(template).render(**values)
