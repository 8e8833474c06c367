"""Downloads a SmolLM2 model and writes it as GGUF: python to_gguf.py MODEL FILE.

llama.cpp's own converter needs PyTorch, which takes longer to install than the tests take to run.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import hf_hub_download

model, target = sys.argv[1:]
names = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
*documents, weights = (Path(hf_hub_download(model, name)) for name in names)
config, tokenizer, chat = (json.loads(path.read_bytes()) for path in documents)
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(target, "llama")
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(float(config["rope_theta"]))

vocabulary = tokenizer["model"]["vocab"]
special = {token["content"] for token in tokenizer["added_tokens"]}
tokens = sorted(vocabulary, key=vocabulary.get)
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType["CONTROL" if t in special else "NORMAL"] for t in tokens])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_chat_template(chat["chat_template"])

data = weights.read_bytes()
start = 8 + int.from_bytes(data[:8], "little")
tensors = json.loads(data[8:start])
tensors.pop("__metadata__", None)
renamed = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, tensor in tensors.items():
    first, last = tensor["data_offsets"]
    halves = numpy.frombuffer(data[start + first : start + last], "<u2")  # bfloat16
    values = (halves.astype("<u4") << 16).view("<f4").reshape(tensor["shape"])
    if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary pairs
        values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
    kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim == 2 else "F32"]
    stored = gguf.quantize(values, kind)
    writer.add_tensor(renamed.get_name(name, try_suffixes=[".weight"]), stored, raw_dtype=kind)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
