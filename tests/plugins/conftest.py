import pytest

# Invented, ideal solutions: every edge of the window follows from one equation.
IDEAL = """
ELEMENT VA VACUUM 0 0 0 !
ELEMENT FE BCC_A2 55.847 0 0 !
ELEMENT NI FCC_A1 58.69 0 0 !
ELEMENT C GRAPHITE 12.011 0 0 !
ELEMENT S ORTHO 32.066 0 0 !
PHASE FCC_A1 % 2 1 1 !
CONSTITUENT FCC_A1 :FE,NI:C,VA: !
PHASE BCC_A2 % 2 1 3 !
CONSTITUENT BCC_A2 :FE,NI:VA: !
PARAMETER G(BCC_A2,FE:VA;0) 300 -2400+2*T; 3000 N !
PARAMETER G(BCC_A2,NI:VA;0) 300 9000; 3000 N !
PHASE LIQUID % 1 1 !
CONSTITUENT LIQUID :FE,NI: !
PARAMETER G(LIQUID,FE;0) 300 17000-10*T; 3000 N !
PARAMETER G(LIQUID,NI;0) 300 12000-10*T; 3000 N !
PHASE CEMENTITE_D011 % 2 3 1 !
CONSTITUENT CEMENTITE_D011 :FE:C: !
PARAMETER G(CEMENTITE_D011,FE:C;0) 300 -30000; 3000 N !
PHASE DIAMOND % 1 1 !
CONSTITUENT DIAMOND :C: !
PARAMETER G(DIAMOND,C;0) 300 -32000; 3000 N !
"""


@pytest.fixture(autouse=True)
def _with_few_points(few_points):
    """No test of a plugin needs the shares of an ingest to be precise."""


@pytest.fixture
def ideal(tmp_path):
    pytest.importorskip("pycalphad")
    path = tmp_path / "ideal.tdb"
    path.write_text(IDEAL)
    return path
