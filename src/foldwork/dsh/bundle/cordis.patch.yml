- insert:
    - id: foldwork
      name: dsh-foldwork

# In the host's Python wheel the workspace controller cannot find the directory picker, which is packed only inside
# its `-browse` variant, and the Web UI then never loads. `disabled` is the one expression that runs before a row is
# imported, so the detour is set up here, and the row stays on. It changes nothing where the import already works.
- id: workspace-controller
  disabled: !!js |
    (() => {
      const picker = '@deepseek-ai/dsh-host-directory-picker'
      const resolve = (specifier, context, usual) => {
        if (specifier !== picker) return usual(specifier, context)
        try {
          return usual(picker, context)
        } catch {
          return usual(picker, { ...context, parentURL: usual(`${picker}-browse`, context).url })
        }
      }
      globalThis.foldworkPickerDetour ??= process.getBuiltinModule('node:module').registerHooks({ resolve })
      return false
    })()
