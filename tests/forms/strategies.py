from hypothesis import strategies as st

from tutee.kinds.forms.operators import INFIX, PREFIX
from tutee.kinds.forms.terms import AND, ANONYMOUS, LIST, OPEN_LIST, Compound, Number, String, Var, compound

atoms = st.sampled_from([*INFIX, *PREFIX, "a", "{}", "[]", "!", ".", "/*", "", "A b"]) | st.text(max_size=5)
numbers = (st.integers() | st.floats(allow_nan=False, allow_infinity=False)).map(Number.of)
leaves = atoms | numbers | st.text(max_size=4).map(String) | st.sampled_from([Var("A"), Var("B"), Var("_x"), ANONYMOUS])


def _compounds(children):
    def some(least, most):
        return st.lists(children, min_size=least, max_size=most)

    return (
        st.builds(compound, atoms.filter(lambda name: name not in (AND, LIST, OPEN_LIST)), some(1, 3))
        | st.builds(compound, st.sampled_from([AND, OPEN_LIST]), some(2, 4))
        | some(0, 3).map(lambda items: Compound(LIST, tuple(items)))
    )


terms = st.recursive(leaves, _compounds, max_leaves=10)
