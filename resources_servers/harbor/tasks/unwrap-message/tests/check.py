from pathlib import Path

assert Path("/app/message.txt").read_text().strip() == "The key is under the third flowerpot."
