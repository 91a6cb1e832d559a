CREATE VIEW explanation_scores AS
SELECT
    runs.name AS run,
    items.item_id AS item_id,
    sources.name || ':' || CAST(items.line AS TEXT) AS source,
    items.formula AS formula,
    items.description AS description,
    COALESCE(items.prediction, predictions.prediction) AS prediction,
    COALESCE(items.prediction_score, predictions.score) AS prediction_score,
    predictions.one_sided AS prediction_one_sided,
    COALESCE(predictions.model, items.prediction_model) AS prediction_model,
    items.label AS label,
    items.extra AS extra,
    COALESCE(items.explanation, explanations.text) AS explanation,
    CASE WHEN explanations.call_id IS NULL THEN items.explanation_model
         ELSE explanations.model END AS explanation_model,
    explanations.n_claims AS n_claims,
    explanations.n_scored AS n_scored,
    explanations.mean_p AS mean_p,
    explanations.min_p AS min_p,
    explanations.product_p AS product_p,
    explanations.geomean_p AS geomean_p,
    explanations.all_true_low AS all_true_low,
    items.status AS status,
    items.reason AS reason,
    items.detail AS detail,
    explanations.left_out_share AS left_out_share,
    (SELECT max(checks.one_sided) FROM claims JOIN checks ON checks.claim_id = claims.id
     WHERE claims.explanation_id = items.id AND checks.subject = 'rule') AS one_sided
FROM items
JOIN runs ON runs.id = items.run_id
JOIN sources ON sources.id = items.source_id
LEFT JOIN predictions ON predictions.item_id = items.id
LEFT JOIN explanations ON explanations.item_id = items.id;

CREATE VIEW claim_scores AS
SELECT
    runs.name AS run,
    items.item_id AS item_id,
    items.formula AS formula,
    COALESCE(items.prediction, predictions.prediction) AS prediction,
    items.label AS label,
    claims.position AS position,
    claims.keyword AS keyword,
    claims.text AS claim,
    rules.text AS rule,
    of_rule.p AS p_true,
    of_rule.one_sided AS one_sided,
    negations.text AS negation,
    of_negation.p AS p_negation_true,
    of_negation.one_sided AS negation_one_sided,
    negations.consistency AS consistency,
    negations.incoherence AS incoherence,
    of_rule.log_odds AS log_odds,
    of_negation.log_odds AS negation_log_odds,
    rules.hedged AS hedged,
    negations.copies_rule AS negation_copies_rule,
    applies.p AS p_applies,
    contradicts.p AS p_contradicts,
    calibrated_scores.p AS p_calibrated,
    runs.judge_model AS judge_model,
    CASE WHEN COALESCE(of_rule.n_samples, of_negation.n_samples) IS NOT NULL THEN 1
         WHEN COALESCE(of_rule.p, of_negation.p) IS NOT NULL THEN 0 END AS sampled,
    of_rule.n_samples AS n_samples,
    of_rule.low AS p_true_low,
    of_rule.high AS p_true_high,
    of_negation.n_samples AS negation_n_samples,
    of_negation.low AS p_negation_true_low,
    of_negation.high AS p_negation_true_high,
    rules.call_id AS extract_call_id,
    of_rule.call_id AS check_call_id,
    negations.call_id AS negate_call_id,
    of_negation.call_id AS negation_check_call_id,
    claims.status AS status,
    claims.reason AS reason,
    claims.detail AS detail,
    negations.form AS negation_form,
    runs.judge AS judge,
    rules.names_compound AS names_compound
FROM items
JOIN runs ON runs.id = items.run_id
JOIN claims ON claims.explanation_id = items.id
LEFT JOIN predictions ON predictions.item_id = items.id
LEFT JOIN rules ON rules.claim_id = claims.id
LEFT JOIN negations ON negations.claim_id = claims.id
LEFT JOIN checks AS of_rule ON of_rule.claim_id = claims.id AND of_rule.subject = 'rule'
LEFT JOIN checks AS of_negation
    ON of_negation.claim_id = claims.id AND of_negation.subject = 'negation'
LEFT JOIN checks AS applies ON applies.claim_id = claims.id AND applies.subject = 'applies'
LEFT JOIN checks AS contradicts
    ON contradicts.claim_id = claims.id AND contradicts.subject = 'contradicts'
LEFT JOIN calibrated_scores ON calibrated_scores.claim_id = claims.id;

CREATE VIEW claim_evidence AS
SELECT
    runs.name AS run,
    items.item_id AS item_id,
    claims.position AS position,
    premises.condition AS condition,
    premises.holds AS holds,
    premises.direction AS direction,
    premises.mapped_by AS mapped_by,
    premises.premise AS premise,
    premises.verdict AS verdict,
    premises.working AS working,
    CASE WHEN findings.version <> runs.version THEN 'out of date: the run has changed since'
         ELSE premises.reason END AS reason,
    premises.applies AS applies,
    premises.words AS words,
    premises.claim_condition AS claim_condition,
    premises.principle AS principle
FROM items
JOIN runs ON runs.id = items.run_id
JOIN claims ON claims.explanation_id = items.id
LEFT JOIN findings ON findings.run_id = runs.id AND findings.kind = 'evidence'
LEFT JOIN premises ON premises.claim_id = claims.id AND findings.version = runs.version;

CREATE VIEW condition_evidence AS
SELECT
    runs.name AS run,
    effects.condition AS condition,
    effects.n_with AS n_with,
    effects.n_p_with AS n_p_with,
    effects.n_without AS n_without,
    effects.n_p_without AS n_p_without,
    effects.difference AS difference,
    effects.adjusted AS adjusted,
    effects.low AS low,
    effects.high AS high,
    effects.placebo_low AS placebo_low,
    effects.placebo_high AS placebo_high,
    effects.predictor_difference AS predictor_difference,
    effects.finding AS finding,
    effects.predictor_finding AS predictor_finding,
    effects.words AS words,
    effects.within AS within,
    effects.detail AS detail,
    effects.predictor_low AS predictor_low,
    effects.predictor_high AS predictor_high
FROM condition_effects AS effects
JOIN runs ON runs.id = effects.run_id
JOIN findings ON findings.run_id = runs.id AND findings.kind = 'evidence'
    AND findings.version = runs.version;

CREATE VIEW rule_evidence AS
SELECT
    runs.name AS run,
    tested.position AS position,
    tested.rule AS rule,
    tested.claims AS claims,
    tested.condition AS condition,
    tested.holds AS holds,
    tested.direction AS direction,
    tested.words AS words,
    tested.second_condition AS second_condition,
    tested.mapped_by AS mapped_by,
    tested.principle AS principle,
    tested.n_with AS n_with,
    tested.n_p_with AS n_p_with,
    tested.n_without AS n_without,
    tested.n_p_without AS n_p_without,
    tested.verdict AS verdict,
    tested.reason AS reason,
    tested.detail AS detail
FROM tested_rules AS tested
JOIN runs ON runs.id = tested.run_id
JOIN findings ON findings.run_id = runs.id AND findings.kind = 'evidence'
    AND findings.version = runs.version;

CREATE VIEW condition_comparisons AS
SELECT
    runs.name AS run,
    compared.condition AS condition,
    compared.within AS within,
    compared.n_groups AS n_groups,
    compared.n AS n,
    compared.difference AS difference,
    compared.low AS low,
    compared.high AS high,
    compared.risk_ratio AS risk_ratio,
    compared.ratio_low AS ratio_low,
    compared.ratio_high AS ratio_high,
    compared.q AS q,
    compared.placebo_rank AS placebo_rank,
    compared.placebo_band AS placebo_band,
    compared.placebos AS placebos,
    compared.finding AS finding
FROM comparisons AS compared
JOIN runs ON runs.id = compared.run_id
JOIN findings ON findings.run_id = runs.id AND findings.kind = 'evidence'
    AND findings.version = runs.version;
