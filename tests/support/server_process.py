"""The HTTP server of `kindgi serve` on the test database, without start-up steps or jobs."""

import sys

from kindgi_console.server.main import build_server, load_application

if __name__ == "__main__":
    granian = build_server("127.0.0.1", int(sys.argv[1]), stop_timeout=1)
    granian.serve(target_loader=load_application, wrap_loader=False)
