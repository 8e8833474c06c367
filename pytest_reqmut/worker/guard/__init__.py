"""Keeps a job from doing what cannot be undone.

`policy.Guard` decides. Three sensors ask it before each action: the Linux kernel (`kernel`), which
sees C libraries and other programs too; Python's audit events (`audit`) on other systems; and the
database drivers (`drivers`), which tell what encryption hides from the kernel.
"""
