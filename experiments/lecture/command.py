"""Running studies from the command line."""

import argparse
import logging
import time
from pathlib import Path

import matplotlib as mpl
from claims import FIRST_SEED
from layout import STYLE, png
from matplotlib.backends.backend_pdf import PdfPages

import swingy_jax as sj
from swingy_jax.core.stamps import stamping
from swingy_jax.viewing.recordings import PICTURE, check_redrawable


def write_pdf(path, studied):
    """A page for each of `studied`, which has each study's results under its module."""
    with stamping(path, PICTURE) as scratch, mpl.rc_context(STYLE), PdfPages(scratch) as pdf:
        for module, results in studied.items():
            pdf.savefig(module.draw(results))


def write_png(path, module, results):
    with stamping(path, PICTURE) as scratch:
        scratch.write_bytes(png(module.draw, results))


def main(*modules):
    """Each module has `study(seed=)`, and `claims` and `draw` of what that returns."""
    if len(modules) == 1:
        default, suffixes = f"reports/lecture/{Path(modules[0].__file__).stem.replace('_', '-')}.png", (".png", ".pdf")
    else:
        default, suffixes = "reports/lecture.pdf", (".pdf",)
    parser = argparse.ArgumentParser(description="Run the lecture's studies, and draw a slide of each.")
    parser.add_argument("out", nargs="?", type=Path, default=default, help=f"default: {default}")
    parser.add_argument("--seed", type=int, default=FIRST_SEED, help=f"the first seed; default: {FIRST_SEED}")
    options, began = parser.parse_args(), time.monotonic()
    if options.out.suffix.lower() not in suffixes:
        parser.error(f"the name must end in {' or '.join(suffixes)}")
    logging.getLogger("fontTools").setLevel(logging.ERROR)  # it warns of the dates inside matplotlib's fonts
    sj.use_all_cores()
    try:
        check_redrawable(options.out)
        studied = {}
        for module in modules:
            studied[module] = module.study(seed=options.seed)
            claims = [str(claim).replace("$", "") for claim in module.claims(studied[module])]
            print(Path(module.__file__).name, *claims, sep="\n  ", flush=True)
        if options.out.suffix.lower() == ".pdf":
            write_pdf(options.out, studied)
        else:
            write_png(options.out, modules[0], studied[modules[0]])
    except sj.SwingyError as error:
        parser.exit(2, f"{error}\n")
    print(f"Wrote {options.out} in {time.monotonic() - began:.0f} s")
