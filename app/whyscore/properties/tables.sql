-- From `given`, which has a row of JSON for each compound, to the tables of columns.toml.
-- `n` numbers the rows of every set. "Usual" values come from those with `is_reference`.

CREATE TABLE parsed AS SELECT n, part, id, is_reference,
    from_json(chemistry, '{"formula": "TEXT", "composition": "TEXT", "system": "TEXT",
        "ratio": "TEXT", "n_atoms": "DOUBLE", "balance": "TEXT", "working": "TEXT", "excess": "INT",
        "elements": [{"element": "TEXT", "amount": "BIGINT", "state": "DOUBLE", "is_common": "BOOL",
        "is_mixed": "BOOL"}]}') AS f,
    from_json(symmetry, '{"space_group": "INT", "crystal_system": "TEXT", "n_sites": "INT",
        "atoms_in_cell": "INT", "volume_per_atom": "DOUBLE", "structure_type": "TEXT"}') AS s,
    from_json(neighbours, '{"dimensionality": "INT", "prototype": "TEXT",
        "quoted": [{"pair": ["TEXT"], "length": "DOUBLE"}],
        "sites": [{"element": "TEXT", "multiplicity": "INT", "coordination": "INT",
        "neighbours": ["TEXT"], "lengths": ["DOUBLE"], "geometry": "TEXT", "distortion": "DOUBLE",
        "off_centre": "DOUBLE", "shared": ["INT"], "tilt": "DOUBLE", "network": "INT",
        "bond_valence_sum": "DOUBLE"}]}') AS b
FROM given;

-- The radius that is known for the nearest charge and coordination.
CREATE TABLE ions AS
SELECT element, state, wanted,
    arg_min(radius, (abs(charge - state), abs(coordination - wanted), radius)) AS radius
FROM (SELECT DISTINCT e.element, e.state FROM (SELECT unnest(f.elements) AS e FROM parsed))
JOIN radii USING (element), range(25) AS coordinations(wanted)
WHERE abs(charge - state) <= 0.5 GROUP BY ALL;

CREATE TABLE elements AS
WITH listed AS (SELECT n, unnest(f.elements, recursive := true) FROM parsed),
divided AS (
    SELECT *, amount / sum(amount) OVER compound AS fraction,
        coalesce(state < 0, NOT is_metal AND family NOT IN ('metalloid', 'noble gas')
            AND count(*) OVER compound > 1 AND (place = max(place) OVER compound
                OR family = 'halogen' OR element IN ('O', 'N', 'S', 'Se'))) AS is_anion
    FROM listed JOIN facts USING (element) WINDOW compound AS (PARTITION BY n))
SELECT e.*, state AS oxidation_state, is_common AS is_common_state, is_mixed AS is_mixed_valence,
    NOT is_anion AND bool_or(is_anion) OVER (PARTITION BY n) AS is_cation,
    if(group_number > 12, group_number - 10, group_number) AS outer_electrons,
    if(family = 'transition metal', group_number - state, NULL) AS d_electrons,
    CASE WHEN state IS NOT NULL
        THEN group_number > 12 AND state > 0 AND state <= group_number - 12 END AS has_lone_pair,
    radius AS ionic_radius
FROM divided AS e LEFT JOIN (FROM ions WHERE wanted = 6) USING (element, state);

CREATE TABLE placed AS
WITH listed AS (SELECT n, is_reference, unnest(b.sites, max_depth := 2) FROM parsed)
SELECT row_number() OVER () AS site, l.*, family, is_metal, is_cation, is_anion, oxidation_state,
    d_electrons, has_lone_pair, radius AS ionic_radius
FROM listed AS l LEFT JOIN elements AS e USING (n, element)
LEFT JOIN ions AS i ON i.element = l.element AND i.state = e.state AND wanted = coordination;

CREATE TABLE contacts AS
SELECT site, n, element, multiplicity, ionic_radius, is_cation,
    unnest(neighbours) AS other, unnest(lengths) AS length FROM placed;

CREATE TABLE sites AS
WITH usual AS (FROM placed WHERE is_reference QUALIFY count(DISTINCT n) OVER (PARTITION BY element) >= 20),
ligands AS (
    SELECT site, avg(e.ionic_radius) AS ligand_radius FROM contacts
    JOIN elements AS e ON e.n = contacts.n AND e.element = other AND is_anion GROUP BY site)
SELECT p.*, if(is_cation, ionic_radius / ligand_radius, NULL) AS radius_ratio,
    list_min(lengths) AS shortest_bond, list_max(lengths) AS longest_bond,
    (longest_bond - shortest_bond) / list_avg(lengths) AS bond_spread,
    list_contains(shared, 1) AS shares_corners, list_contains(shared, 2) AS shares_edges,
    list_contains(shared, 3) AS shares_faces, network AS network_dimensionality, usual_coordination,
    coalesce(alike, 0) / total AS coordination_share, coalesce(shaped, 0) / total AS geometry_share
FROM placed AS p LEFT JOIN ligands USING (site)
LEFT JOIN (SELECT element, count(*) AS total, median(coordination) AS usual_coordination
    FROM usual GROUP BY ALL) USING (element)
LEFT JOIN (SELECT element, coordination, count(*) AS alike FROM usual GROUP BY ALL)
    USING (element, coordination)
LEFT JOIN (SELECT element, geometry, count(*) AS shaped FROM usual GROUP BY ALL)
    USING (element, geometry);

CREATE TABLE bonds AS
WITH ends AS (
    SELECT n, element, other, length, multiplicity, ionic_radius FROM contacts WHERE length NOT NULL
    -- A description quotes lengths, and not how often each comes.
    UNION ALL SELECT n, q.pair[side], q.pair[3 - side], q.length, NULL, NULL
    FROM (SELECT n, unnest(b.quoted) AS q FROM parsed), range(1, 3) AS sides(side)),
pairs AS (
    SELECT ends.n, a.element AS element_1, z.element AS element_2,
        a.is_cation AND z.is_anion AS is_ionic, min(length) AS shortest, max(length) AS longest,
        round(if(shortest = longest, shortest, weighted_avg(length, multiplicity)), 4) AS length,
        a.covalent_radius + z.covalent_radius AS covalent,
        a.metallic_radius + z.metallic_radius AS metallic,
        coalesce(weighted_avg(ends.ionic_radius, multiplicity), any_value(a.ionic_radius))
            + any_value(z.ionic_radius) AS ionic
    FROM ends JOIN elements AS a USING (n, element)
    JOIN elements AS z ON z.n = ends.n AND z.element = other
    WHERE a.place <= z.place GROUP BY 1, 2, 3, 4, covalent, metallic)
SELECT *, (longest - shortest) / length AS spread, length / covalent AS vs_covalent,
    length / metallic AS vs_metallic, if(is_ionic, length / ionic, NULL) AS vs_ionic,
    length / usual AS vs_usual
FROM pairs LEFT JOIN (
    SELECT element_1, element_2, median(length) AS usual FROM pairs JOIN parsed USING (n)
    WHERE is_reference GROUP BY ALL HAVING count(length) >= 5) USING (element_1, element_2);

-- The larger half of the cations are A, with twelve neighbours.
CREATE TABLE perovskites AS
WITH sized AS (
    SELECT e.*, radius AS radius_12, sum(amount) FILTER (is_cation) OVER (
        PARTITION BY n ORDER BY ionic_radius DESC, element ROWS UNBOUNDED PRECEDING) * 5
        <= sum(amount) OVER (PARTITION BY n) AND is_cation AS is_a
    FROM elements AS e LEFT JOIN (FROM ions WHERE wanted = 12) USING (element, state))
SELECT n, round((weighted_avg(radius_12, amount * is_a::INT) + anion) / sqrt(2)
    / (weighted_avg(ionic_radius, amount * (is_cation AND NOT is_a)::INT) + anion), 2)
    AS goldschmidt_factor
FROM sized JOIN (SELECT n, weighted_avg(ionic_radius, amount) AS anion FROM elements WHERE is_anion
    GROUP BY n) USING (n)
GROUP BY n, anion
HAVING count(ionic_radius) = count(*) AND bool_and(is_anion OR is_metal OR family = 'metalloid')
    AND sum(amount) FILTER (is_a) * 5 = sum(amount)
    AND sum(amount) FILTER (is_anion) * 5 = sum(amount) * 3;

CREATE TABLE compounds AS
WITH flat AS (
    SELECT n, is_reference, unnest(f), unnest(s), b.dimensionality, b.prototype FROM parsed),
summed AS (
    SELECT n, count(*) AS n_elements, sum(outer_electrons * amount)::BIGINT AS valence_electrons,
        count(*) FILTER (is_anion) AS n_anions, sum(fraction * atomic_mass) AS mass,
        if(count(atomic_radius) = count(*), sum(fraction * atomic_radius ** 3), NULL) AS cubed,
        CASE WHEN count(electronegativity) = count(*)
            THEN round(max(electronegativity) - min(electronegativity), 2) END
            AS electronegativity_range,
        CASE WHEN bool_and((is_metal OR family = 'metalloid') AND size NOT NULL)
            THEN round(1 - min(size) / max(size), 6) END AS metallic_radius_spread,
        CASE WHEN count(*) FILTER (is_cation) > 1 AND bool_and(is_anion OR ionic_radius NOT NULL)
            THEN round(1 - min(ionic_radius) FILTER (is_cation) / max(ionic_radius) FILTER (is_cation), 6)
            END AS cation_radius_spread
    FROM (SELECT *, coalesce(metallic_radius, atomic_radius) AS size FROM elements) GROUP BY n),
known AS (
    SELECT DISTINCT structure_type, composition, 1 AS own FROM flat
    WHERE is_reference AND structure_type NOT NULL)
SELECT * EXCLUDE (elements, crystal_system), balance AS charge_balance, working AS charges,
    excess AS excess_charge, symbol AS space_group_symbol,
    CASE WHEN space_group IS NULL THEN crystal_system WHEN space_group <= 2 THEN 'triclinic'
        WHEN space_group <= 15 THEN 'monoclinic' WHEN space_group <= 74 THEN 'orthorhombic'
        WHEN space_group <= 142 THEN 'tetragonal' WHEN space_group <= 167 THEN 'trigonal'
        WHEN space_group <= 194 THEN 'hexagonal' ELSE 'cubic' END AS crystal_system,
    point_group IN ('-1', '2/m', 'mmm', '4/m', '4/mmm', '-3', '-3m', '6/m', '6/mmm', 'm-3', 'm-3m')
        AS centrosymmetric,
    point_group IN ('1', '2', 'm', 'mm2', '4', '4mm', '3', '3m', '6', '6mm') AS polar,
    mass * 1.66054 / volume_per_atom AS density, 4 / 3 * pi() * cubed / volume_per_atom AS packing,
    CASE WHEN structure_type NOT NULL
        AND (SELECT count(structure_type) FROM flat WHERE is_reference) >= 1000
        THEN coalesce(formulas, 0) - coalesce(own, 0) END
        AS isostructural
FROM flat LEFT JOIN summed USING (n) LEFT JOIN perovskites USING (n)
LEFT JOIN space_groups USING (space_group) LEFT JOIN known USING (structure_type, composition)
LEFT JOIN (SELECT structure_type, count(*) AS formulas FROM known GROUP BY ALL) USING (structure_type);
