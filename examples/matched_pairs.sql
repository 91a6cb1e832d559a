WITH predicted_u AS (
    SELECT item_id, formula, prediction, prediction_score, prediction_model, label
    FROM explanation_scores WHERE run = 'all' AND prediction = 'U'
),
-- Ids are hashes, so the first 30 are a random sample of the false negatives.
made AS (SELECT * FROM predicted_u WHERE label = 'P' ORDER BY item_id LIMIT 30),
nearest AS (
    SELECT made.item_id AS pair, other.*, row_number() OVER (
        PARTITION BY made.item_id ORDER BY abs(other.prediction_score - made.prediction_score)
    ) AS place
    FROM made JOIN predicted_u AS other ON other.label = 'U'
)
SELECT pair, formula, prediction, prediction_score, prediction_model AS model, label
FROM nearest WHERE place = 1
UNION ALL
SELECT item_id, formula, prediction, prediction_score, prediction_model, label FROM made
ORDER BY pair, label
