def get_provider_info():
    hooks = {"toy_mariadb": "toy_hooks.MariaDbHook", "toy_bare": "toy_hooks.BareHook"}
    types = [{"connection-type": kind, "hook-class-name": name} for kind, name in hooks.items()]
    return {"package-name": "toy-hooks", "name": "toy-hooks", "description": "For tests.", "connection-types": types}
