"""The code that runs beside the tests. It imports only `worker` and `core` of ours."""
