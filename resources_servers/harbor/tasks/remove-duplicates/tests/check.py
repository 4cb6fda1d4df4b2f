from pathlib import Path

root = Path("/app/notes")
assert {str(path.relative_to(root)): path.read_text() for path in root.rglob("*") if path.is_file()} == {
    "april/plan.txt": "Paint the fence.\n",
    "april/todo.txt": "Buy seeds.\n",
    "june/plan.txt": "Paint the shed.\n",
    "may/todo.txt": "Buy seeds. \n",
}
