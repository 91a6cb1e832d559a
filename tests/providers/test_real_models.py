"""A small real model: embedded, and behind llama.cpp's server. It is fit only for plumbing."""

import re
import urllib.request
from contextlib import aclosing
from pathlib import Path

import pytest

from harness import write
from provider_commands import documented
from services import Service, program
from shared_data import needs
from whyscore import StoppedError
from whyscore.method.calls import Request
from whyscore.providers.embedded import EmbeddedProvider, provider_name

pytestmark = pytest.mark.model

NAME = "HuggingFaceTB/SmolLM2-360M-Instruct"
# So small a model writes a rule only when it is given one.
RULE = "If a salt balances its charges, then it is stable."
ROWS = [{"explanation": f"1. {RULE}\n2. If its ions fit together, then it can be made."}]


def test_the_embedded_model_scores_and_is_cached(study, monkeypatch):
    monkeypatch.setattr("whyscore.runs.progress_display._LINE_SECONDS", 0.02)
    torch, transformers = needs("torch"), needs("transformers")
    flags = "--model", f"local:{NAME}", "--temperature", 0
    # So small a model may write no usable rule for a claim, which exits with 3.
    result = study.cli("score", write(ROWS), *flags)
    assert (code := result.code) in (0, 3)
    # Progress moves before the first reply is whole.
    assert len(set(re.findall(r" 0 calls, (\d+) tokens computed", result.err))) > 1
    assert study.value("SELECT count(*) FROM call_log WHERE step = 'check'") > 0
    first = study.rows("set")
    assert study.cli("score", "set.jsonl", "--run", "again", *flags).code == code
    assert study.rows("again") == first
    assert study.sql("SELECT calls > 0 AS paid, cost_usd FROM run_costs ORDER BY run") == [
        {"paid": 0, "cost_usd": 0}, {"paid": 1, "cost_usd": 0},
    ]  # fmt: skip

    # The batched, shared-prefix logprobs are those of a plain float32 pass.
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
    model = transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
    for call in study.sql("SELECT * FROM call_log WHERE step = 'check'"):
        messages = [
            {"role": "system", "content": call["system_prompt"]},
            {"role": "user", "content": call["prompt"]},
        ]
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        prompt = tokenizer(f"{text}Answer:", add_special_tokens=False, return_tensors="pt")
        exact = model(**prompt).logits[0, -1].softmax(-1)
        listed = study.sql(
            "SELECT * FROM token_logprobs WHERE call_id = :id AND token_index = 0 AND rank > 0",
            id=call["call_id"],
        )
        assert len(listed) == 5
        for row in listed:
            assert 2.718281828 ** row["logprob"] == pytest.approx(
                exact[tokenizer.encode(row["token"])[0]].item(), abs=0.03
            )


def test_too_little_memory_names_a_smaller_model_before_any_download(study, monkeypatch, tmp_path):
    needs("torch")
    # An empty cache, as a new user has: the small files are fetched, and some do not exist.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("whyscore.providers.embedded.hardware.free_memory", lambda _: 3 * 10**9)
    result = study.cli("score", write(ROWS))
    assert (result.code, "3.0 GB is free" in result.err) == (1, True), result.err
    assert f"local:{NAME}" in result.suggested("--like")
    assert list(tmp_path.rglob("config.json"))
    assert not list(tmp_path.rglob("*.safetensors"))


async def test_a_model_that_failed_to_load_is_tried_again(monkeypatch):
    needs("torch")
    provider = EmbeddedProvider(f"local:{NAME}", provider_name(f"local:{NAME}"), print)
    async with aclosing(provider):
        for free in (0.1, 0.2):
            monkeypatch.setattr(
                "whyscore.providers.embedded.hardware.free_memory", lambda _, gb=free: gb * 1e9
            )
            with pytest.raises(StoppedError, match=f"{free} GB is free"):
                await provider.send(Request("check", "A."), 0)


@pytest.mark.parametrize("model", ["local:", "local:./absent", "local:."])
def test_a_name_that_is_no_model(study, model):
    assert study.cli("score", write(ROWS), "--model", model).code == 2


@pytest.mark.parametrize(
    "family", ["granite", "llama", "mistral", "olmo2", "qwen2", "qwen3", "smollm3"]
)
def test_each_family_computes_what_transformers_does(family):
    torch, transformers = needs("torch"), needs("transformers")
    from whyscore.providers.embedded.network import FAMILIES, Network, Piece

    assert family in FAMILIES
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 4, "vocab_size": 100}
    sizes |= {
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "initializer_range": 0.3,
        "pad_token_id": 0,
    }
    config = transformers.AutoConfig.for_model(
        family, **sizes, **{"sliding_window": 4} if family == "mistral" else {}
    )
    model, rows = (
        transformers.AutoModelForCausalLM.from_config(config).eval(),
        [[*range(1, 10)], [1, 2, 3, 50, 60]],
    )
    with torch.inference_mode():
        expected = [model(torch.tensor([row])).logits[0, -1] for row in rows]
        network = Network(model, torch.float32, torch.device("cpu"), lambda: None)
        a, b = network.memory(10), network.memory(10)
        (second,) = network.forward(
            [Piece(a, 0, rows[0][:-1], False), Piece(b, 3, rows[1][3:], True, donor=a)]
        )
        (first,) = network.forward([Piece(a, 8, rows[0][-1:], True)])
    torch.testing.assert_close([first, second], expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("tokens", [1, 16, 17])
def test_a_processor_without_bfloat16_gives_float32_products(monkeypatch, tokens):
    torch = needs("torch")
    from whyscore.providers.embedded import layers

    monkeypatch.setattr(layers, "cpu_has_bfloat16", lambda: False)
    torch.manual_seed(0)
    # Several blocks of either size, the last of them short.
    plain, x = torch.nn.Linear(1000, 2500, dtype=torch.bfloat16), torch.randn(1, tokens, 1000)
    with torch.inference_mode():
        ours = layers.Linear(plain, torch.float32, torch.device("cpu"))(x)
        torch.testing.assert_close(ours, plain.float()(x))


def test_eight_bits_keep_small_numbers_beside_a_large_one_and_tokens_apart():
    torch = needs("torch")
    from whyscore.providers.embedded import rounding

    if not rounding.can_round():
        pytest.skip("This build of torch has no FBGEMM.")
    torch.manual_seed(0)
    plain, x = torch.nn.Linear(960, 700), torch.randn(1, 5, 960)
    x[0, 0, 7], x[0, 1], x[0, 2] = 60, x[0, 1] * 1000, 0
    with torch.inference_mode():
        layer, exact = rounding.RoundedLinear(plain), plain(x)
        assert ((layer(x) - exact).norm(dim=-1) / exact.norm(dim=-1)).max() < 0.02
        torch.testing.assert_close(layer(x[:, 3:]), layer(x)[:, 3:], atol=1e-3, rtol=0)


def test_avx2_alone_gets_eight_bits_unless_torch_lacks_them(monkeypatch):
    torch = needs("torch")
    from whyscore.providers.embedded import hardware, rounding

    if not rounding.can_round():
        pytest.skip("This build of torch has no FBGEMM.")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    assert hardware.best_dtype(torch.device("cpu")) == "int8"
    monkeypatch.setattr(torch.ops.quantized, "linear_prepack", None)
    assert hardware.best_dtype(torch.device("cpu")) == "float32"


@pytest.mark.parametrize("operator", ["_reorder_linear_weight", "_linear_pointwise"])
@pytest.mark.parametrize("change", ["gone", "other arguments", "other result"])
def test_a_torch_without_its_private_operators_gives_the_same_products(
    monkeypatch, operator, change
):
    torch = needs("torch")
    from whyscore.providers.embedded import layers

    def changed(tensor, *_):
        if change == "other result":
            return tensor * 2
        raise (AttributeError if change == "gone" else RuntimeError)(operator)

    monkeypatch.setattr(torch.ops.mkldnn, operator, changed, raising=False)
    monkeypatch.setattr(layers, "cpu_has_bfloat16", lambda: True)
    torch.manual_seed(0)
    plain, x = torch.nn.Linear(64, 48, dtype=torch.bfloat16), torch.randn(1, 5, 64)
    with torch.inference_mode():
        ours = layers.Linear(plain, torch.bfloat16, torch.device("cpu"))(x)
        torch.testing.assert_close(ours, plain.float()(x), atol=0.02, rtol=0.02)


# SmolLM2 was not trained to think. So this template starts a thought that it never ends. It
# spares rules and negations, whose cap of 256 tokens would take long to reach, and gives
# the model a hint for each.
THINKING_TEMPLATE = """
{%- for message in messages -%}
{{ '<|im_start|>' + message.role + '\\n' }}
{%- if message.reasoning_content -%}
{{ '<think>\\n' + message.reasoning_content + '\\n</think>\\n' }}
{%- endif -%}
{{ message.content }}
{%- if 'would become false' in message.content -%}
{{ ' Only add the word "not" before "stable".' }}
{%- elif 'if-then' in message.content -%}
{{ ' Only repeat that last sentence.' }}
{%- endif -%}
{{ '<|im_end|>\\n' }}
{%- endfor -%}
{%- if add_generation_prompt -%}
{{ '<|im_start|>assistant\\n' }}
{%- set writes = 'sentence' in messages[-1].content -%}
{%- if not writes and (enable_thinking is not defined or enable_thinking) -%}
{{ '<think>\\nFirst I count to 900: 1, 2, 3, 4, 5, 6, 7, 8, 9,' }}
{%- endif -%}
{%- endif -%}
"""


class Llama(Service):
    def start(self):
        flags = f"-m model.gguf --host 127.0.0.1 --port {self.port} -c 2048 -np 2 -t 1"
        flags += " --jinja --chat-template-file thinking.jinja"
        Path("thinking.jinja").write_text(THINKING_TEMPLATE)
        self.launch(program("llama-server"), *flags.split())

    def is_ready(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return direct.open(f"http://127.0.0.1:{self.port}/health").status == 200
        except OSError:
            return False


def test_the_documented_command_on_llama_server_with_a_template_that_thinks(study, monkeypatch):
    program("llama-server"), needs("gguf"), needs("torch")
    from make_gguf import make_gguf

    make_gguf(Path("model.gguf"))
    monkeypatch.setenv("WHYSCORE_TEMPERATURE", "0")
    monkeypatch.setenv("WHYSCORE_TIMEOUT", "3600")
    with Llama() as llama:
        rows = [
            {"id": "a", "explanation": f"- {RULE}"},
            {"id": "b", "explanation": "- " + "It is very long. " * 500},
        ]
        result = study.cli(*documented("llama.cpp", f"http://127.0.0.1:{llama.port}/v1", rows))
    Path("model.gguf").unlink()
    assert result.err.count('"enable_thinking": false') == 1, result.err
    assert study.value("SELECT count(*) FROM call_log WHERE reply LIKE '<think>%'") > 0
    rows = study.rows("set")
    assert [(row["status"], row["reason"]) for row in rows["explanation_scores"]] == [
        ("scored", None), ("failed", "extract: context too long"),
    ]  # fmt: skip
    assert all(0 < row["p_true"] < 1 and not row["one_sided"] for row in rows["claim_scores"][:1])
