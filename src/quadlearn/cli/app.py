"""Register the subcommands. Each imports its slow modules only when run, so --help is quick."""

from cyclopts import App, Parameter

from quadlearn import __version__

app = App(
    name="quadlearn",
    help="Quadratic models that can be read, fit fast, and come with proofs.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
    suppress_keyboard_interrupt=False,
)

app.command("quadlearn.cli.demo:demo", sort_key=0)
app.command("quadlearn.cli.fit:fit", sort_key=1)
app.command("quadlearn.cli.predict:predict", sort_key=2)
app.command("quadlearn.cli.evaluate:evaluate", sort_key=3)
app.command("quadlearn.cli.explain:explain", sort_key=4)
app.command("quadlearn.cli.diagnose:diagnose", sort_key=5)
app.command("quadlearn.cli.certify:certify", sort_key=6)
app.command("quadlearn.cli.export:export", sort_key=7)
app.command("quadlearn.cli.edit:edit", sort_key=8)
app.command("quadlearn.cli.drift:drift", sort_key=9)
app.command("quadlearn.cli.reproduce:reproduce", sort_key=10)
