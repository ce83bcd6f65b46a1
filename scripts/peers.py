"""How other agents' programs are run: with no network, and asking for none."""

import os

OFFLINE = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
QUIET_OPENCODE = {
    f"OPENCODE_DISABLE_{switch}": "1"
    for switch in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
}
