"""FastAPI's own page about the API, with its scripts served from here and not from another site."""

import base64
import hashlib

from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse


async def api_page() -> HTMLResponse:
    page = get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Logitext API",
        swagger_js_url="static/swagger-ui-bundle.js",
        swagger_css_url="static/swagger-ui.css",
        swagger_favicon_url="static/icon.svg",
    )
    script = bytes(page.body).partition(b"<script>")[2].partition(b"</script>")[0]
    digest = base64.b64encode(hashlib.sha256(script).digest()).decode()
    # Looser than the workbench's: the page has one inline script, and Swagger UI writes HTML.
    page.headers["content-security-policy"] = (
        f"default-src 'self'; script-src 'self' 'sha256-{digest}'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return page
