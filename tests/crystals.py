"""Textbook structures, from their space groups and measured cells."""

from shared_data import needs

THIRDS = (1 / 3, 2 / 3)
# Space group, cell, and one atom of each site.
TEXTBOOK = {
    "NaCl": (225, (5.64,), {"Na": (0, 0, 0), "Cl": (0.5, 0.5, 0.5)}),
    "CsCl": (221, (4.12,), {"Cs": (0, 0, 0), "Cl": (0.5, 0.5, 0.5)}),
    "ZnS": (216, (5.41,), {"Zn": (0, 0, 0), "S": (0.25, 0.25, 0.25)}),
    "CaF2": (225, (5.46,), {"Ca": (0, 0, 0), "F": (0.25, 0.25, 0.25)}),
    "SrTiO3": (221, (3.905,), {"Sr": (0, 0, 0), "Ti": (0.5, 0.5, 0.5), "O": (0.5, 0.5, 0)}),
    "TiO2": (136, (4.594, 2.959), {"Ti": (0, 0, 0), "O": (0.305, 0.305, 0)}),
    "PtS": (131, (3.47, 6.11), {"Pt": (0, 0.5, 0), "S": (0, 0, 0.25)}),
    "Al2O3": (167, (4.759, 12.99), {"Al": (0, 0, 0.352), "O": (0.306, 0, 0.25)}),
    "MoS2": (194, (3.16, 12.29), {"Mo": (*THIRDS, 0.25), "S": (*THIRDS, 0.621)}),
    "CdI2": (164, (4.24, 6.84), {"Cd": (0, 0, 0), "I": (*THIRDS, 0.25)}),
    "Se": (152, (4.366, 4.954), {"Se": (0.225, 0, 1 / 3)}),
    "CO2": (205, (5.62,), {"C": (0, 0, 0), "O": (0.1185, 0.1185, 0.1185)}),
    "Cu": (225, (3.615,), {"Cu": (0, 0, 0)}),
    "Mg": (194, (3.21, 5.21), {"Mg": (*THIRDS, 0.25)}),
}


def crystal(name, **swaps):
    core = needs("pymatgen.core")
    group, cell, atoms = TEXTBOOK[name]
    shape = "cubic" if group > 194 else "hexagonal" if group > 142 else "tetragonal"
    lattice = getattr(core.Lattice, shape)(*cell)
    elements = [swaps.get(element, element) for element in atoms]
    return core.Structure.from_spacegroup(group, lattice, elements, list(atoms.values()))


def cif(name, **swaps):
    return crystal(name, **swaps).to(fmt="cif")
