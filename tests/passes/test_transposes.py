from mo.testing import assert_keeps, assert_rewrites


def test_two_transposes_become_one():
    assert_rewrites(
        "(float[N,3,4] x) => (y) { t = Transpose<perm=[1,0,2]>(x) y = Transpose<perm=[0,2,1]>(t) }",
        to="y = Transpose<perm=[1,2,0]>(x)",
    )


def test_default_perm_is_no_identity():
    assert_keeps("(float[3,3,3] x) => (y) { y = Transpose(x) }", despite="identity_transpose")
