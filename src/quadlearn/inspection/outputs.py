"""Which of a model's outputs a user asked to have explained."""

from numbers import Integral

from quadlearn.model.term_model import TermModel


def outputs_of(model: TermModel, output: int | None) -> range:
    """None stands for all of them."""
    count = len(model.intercept)
    if output is None:
        return range(count)
    if not isinstance(output, Integral) or not 0 <= output < count:
        raise ValueError(
            f"output must be None or an integer from 0 to {count - 1}; got {output!r}."
        )
    return range(output, output + 1)


def one_output(model: TermModel, output: int | None) -> int:
    """With many classes, one must be named."""
    count = len(model.intercept)
    if output is None and count == 1:
        return 0
    if not isinstance(output, Integral) or not 0 <= output < count:
        raise ValueError(
            f"output must be an integer from 0 to {count - 1}, which with over two "
            f"classes is a place in classes_; got {output!r}."
        )
    return int(output)
