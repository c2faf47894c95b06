"""Serving the page: on loopback, from a folder of its own, with nothing from other hosts."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from impasto.errors import naming, needing_extra
from impasto.studio.options import StudioOptions

HOST = "127.0.0.1"
POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"
STYLE = """
:is(#styles, #samples) .grid-container {
  grid-template-columns: repeat(4, minmax(0, 1fr)) !important; grid-template-rows: none;
  grid-auto-rows: auto; gap: 4px
}
:is(#styles, #samples) .grid-wrap { min-height: 0; max-height: none }
#styles .caption-label { font-size: min(14px, 2.6vw); padding: 0 4px; max-width: 100% }
"""
"""Without it, a phone would show only some of the artists."""


@contextmanager
def serving(options: StudioOptions) -> Iterator[str]:
    """Gives the page's address. Uploads and results are deleted when the block ends."""
    with naming(f"port {options.port}"), socket.create_server((HOST, options.port)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory(prefix="impasto-studio-") as root:
        os.environ.update(GRADIO_TEMP_DIR=root, GRADIO_ANALYTICS_ENABLED="False")
        os.environ.pop("GRADIO_ALLOWED_PATHS", None)
        # Gradio calls its own server as it starts, which must not go through a proxy.
        unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        os.environ["no_proxy"] = ",".join(filter(None, (unproxied, HOST, "localhost")))
        with needing_extra("studio"):
            import gradio as gr
        from starlette.middleware import Middleware
        from starlette.middleware.trustedhost import TrustedHostMiddleware

        from impasto.studio.page import Page

        with gr.Blocks(title="Impasto", analytics_enabled=False, fill_width=True) as page:
            Page(options, Path(root)).connect(page)
        hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
        _, address, _ = page.launch(
            server_name=HOST,
            server_port=port,
            share=False,
            inbrowser=options.browser,
            max_file_size=f"{options.upload_megabytes}mb",
            theme=gr.themes.Default(
                primary_hue="orange", font=["system-ui", "sans-serif"], font_mono=["monospace"]
            ),
            css=STYLE,
            footer_links=[],
            run_history=False,
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
            prevent_thread_lock=True,
            quiet=True,
            app_kwargs={"middleware": [hosts, Middleware(_with_policy)]},
        )
        try:
            yield address
        finally:
            page.close(verbose=False)


def _with_policy(app: Any) -> Any:
    """The browser then refuses whatever the page would fetch from another host."""

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        async def sending(message: Any) -> None:
            if message["type"] == "http.response.start":
                policy = b"content-security-policy", POLICY.encode()
                message["headers"] = [*message.get("headers", ()), policy]
            await send(message)

        await app(scope, receive, sending)

    return guarded
