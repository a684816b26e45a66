import subprocess
import sys

NAMES = [
    "speed",
    "convergence",
    "peers",
    "calibration",
    "results",
    "interactions",
    "hubs",
    "pictures",
    "directed",
    "hdbcs",
    "snp",
    "loading",
    "features",
    "dashboard",
]

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name!r}. Choose from {', '.join(NAMES)}.")
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
