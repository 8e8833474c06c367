"""What the words in a report mean, for a reader who does not have the manual."""

ROWS = {
    "(shared)": "Code that is declared shared, or that nothing ties to one requirement.",
    "(untraced)": "Functions that no requirement's tests reach.",
    "(no owner)": "Shared and untraced code.",
}
STATUSES = {
    "survived": "Tests run the code, and all pass. It counts against the kill rate.",
    "uncovered": "No test runs the code. It counts against the kill rate.",
    "provisional": "The tests that run the code pass, but the rest of the suite has not been "
    "run on it. No figure counts it.",
    "error": "No verdict could be had, so no gate passes.",
    "skipped": "It was not run to the end, since that could do harm. It is not in the kill rate.",
    "planned": "It has not been run.",
    "ignored": "A comment in the source sets it aside. It is not in the kill rate.",
    "timeout": "A test did not finish, which counts as a kill.",
    "killed": "A test fails.",
}
OWNER_KINDS = {
    "declared": "The map, a tag in the source or the name of a patch says whose code it is.",
    "inferred": "Evidence, such as which tests run the code, points to the owner. It can be wrong.",
    "guess": "The requirement owns no code, so it was given some that its tests call.",
}
OPERATORS = {
    "boundary": "Moves a threshold by one step, or turns >= into > and the like.",
    "drop-rule": "Forces a condition, or removes a statement or a part of one.",
    "first-only": "Makes a loop handle only its first item, or only its last.",
    "order": "Swaps two neighbouring rules that write the same value.",
    "combination": "Skips one requirement's rule when another's has applied.",
    "operator": "Swaps an operator, such as + for - or == for !=.",
    "number": "Adds 1 to a number.",
    "name": "Swaps True and False, or deepcopy for copy.",
    "keyword": "Swaps a keyword, such as `in` for `not in` or `continue` for `break`.",
    "unary": "Removes `not` or ~.",
    "augmented": "Turns x += y into x = y.",
    "method": "Swaps a string method, such as lower for upper.",
    "lambda": "Makes a lambda return None.",
    "text": "Changes a string.",
    "no-value": "Replaces a value with None.",
    "string": "Changes a string, or its letter case.",
    "assignment": "Assigns None in place of the value.",
    "argument": "Removes an argument, or passes None.",
    "dict-key": "Changes a key in a call of dict.",
    "ternary": "Forces a conditional expression.",
    "match": "Removes a case.",
    "text-form": "Ignores the form of a text, such as its case, spaces or suffix.",
    "second-time": "Mishandles a duplicate, a second entry or a second write.",
    "which-items": "Takes other items, or takes them in another order.",
    "patch": "A change that a person or a model wrote as a patch.",
}
