"""A worker process: reads one CIF from each line of its input, and writes what it is."""

import json
import os
import sys
import warnings


def main() -> None:
    # Whatever a library prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    try:
        from pymatgen.io.cif import CifParser
        from robocrys import StructureCondenser, StructureDescriber

        condenser, describer = StructureCondenser(), StructureDescriber(fmt="raw")
    except Exception as error:
        print(repr(error), file=answers)
        return
    print("ready", file=answers)
    for line in sys.stdin.buffer:
        try:
            structures = CifParser.from_str(json.loads(line)).parse_structures(primitive=False)
            if len(structures) > 1:
                raise ValueError(f"it holds {len(structures)} structures; give each its own file")
            description = describer.describe(condenser.condense_structure(structures[0]))
            answer = [structures[0].composition.reduced_formula, description, None]
        except Exception as error:
            answer = [None, None, f"{type(error).__name__}: {error}"[:300]]
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    main()
