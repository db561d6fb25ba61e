// The browser half. Python sends element trees (see views/elements.py); this draws them and reports what the user does.
window.__ModuleLoader__.load({
  id: 'dsh-foldwork',
  factory(require) {
    const { Fragment, createElement: h, useEffect, useLayoutEffect, useRef, useState } = require('react')
    const NS = 'foldwork'
    const POLL_MS = 1000
    const TYPING_MS = 200
    const WORDS = {
      en: { down: 'foldwork is not answering.' },
      zh: { down: 'foldwork 没有响应。若持续如此，请运行 foldwork doctor。' },
    }

    async function post(route, body) {
      const send = globalThis.__DSH_TRANSPORT__?.fetch ?? fetch
      const response = await send(`api/foldwork/${route}`, { method: 'POST', body: JSON.stringify(body) })
      if (!response.ok) throw new Error(`HTTP ${response.status}`)
      return response.text()
    }

    const sheet = document.createElement('style')
    async function ask(request) {
      try {
        sheet.textContent ||= await post('style', {})
        return await post('view', request)
      } catch (error) {
        return JSON.stringify({ failure: error.message })
      }
    }

    // Reads take turns: the host needs the browser's few connections, even while the engine hangs.
    let queue = Promise.resolve()
    const inTurn = (read) => (queue = queue.then(read, read))

    /** One view's link to Python. Its state (what is open, searched for, paged to) lasts as long as the browser tab. */
    class Link {
      shown = { tree: null, failure: '', outcome: null, busy: false, isDialogClosed: false }
      #version = 0
      #lastReply = ''
      #isLive = true
      #reads = 0
      #typing = {}

      constructor(request, stateKey, redraw) {
        Object.assign(this, { request, stateKey, redraw })
        this.state = JSON.parse(sessionStorage.getItem(stateKey)) ?? {}
      }

      poll() {
        if (this.#isLive && !this.#reads && !document.hidden) this.read()
      }

      async read() {
        const version = ++this.#version
        const isNewest = () => version === this.#version
        this.#reads++
        const reply = await inTurn(() => isNewest() && ask({ ...this.request, state: this.state }))
        this.#reads--
        if (!isNewest() || reply === this.#lastReply) return
        this.#lastReply = reply
        // After a failure the last tree stays, and with it whatever the user has typed.
        const { tree = this.shown.tree, live = true, failure = '' } = JSON.parse(reply)
        this.#isLive = live
        this.#show({ tree, failure, isDialogClosed: this.shown.isDialogClosed && Boolean(failure) })
      }

      go(changes, outcome = null) {
        this.state = Object.fromEntries(Object.entries({ ...this.state, ...changes }).filter(([, value]) => value))
        sessionStorage.setItem(this.stateKey, JSON.stringify(this.state))
        this.#show({ outcome })
        this.read()
      }

      /** At once, and without Python: a dialog that waited for a dead engine would lock the host's page. */
      closeDialog(changes) {
        this.#lastReply = ''
        this.#show({ isDialogClosed: true })
        this.go(changes)
      }

      async act({ then, ...action }, fields) {
        if (this.shown.busy) return
        this.#show({ busy: true, outcome: null })
        const { said, failure } = JSON.parse(await ask({ ...this.request, action: { ...action, fields } }))
        this.#show({ busy: false })
        this.go(failure ? {} : then, { text: failure ?? said, failed: Boolean(failure) })
      }

      /** Search as the user types, but not in the middle of an input method's word. */
      filter({ target: { name, value }, nativeEvent }, changes) {
        clearTimeout(this.#typing[name])
        if (nativeEvent.isComposing) return
        this.#typing[name] = setTimeout(() => this.go({ ...changes, [name]: value }), TYPING_MS)
      }

      /** "Saved" stops being true with the next keystroke. A refusal stays, as it says what to mend. */
      edited() {
        if (this.shown.outcome?.failed === false) this.#show({ outcome: null })
      }

      #show(changes) {
        this.shown = { ...this.shown, ...changes }
        this.redraw({})
      }
    }

    function Dialog(props) {
      const ref = useRef()
      useLayoutEffect(() => {
        const dialog = ref.current
        dialog.showModal()
        dialog.querySelector('.fw-form :required')?.focus()
        return () => dialog.close() // gives the focus back
      }, [])
      // Keys pressed in here, Escape above all, are not for the host's shortcuts.
      return h('dialog', { ...props, ref, onKeyDown: (event) => event.stopPropagation() })
    }

    const valuesOf = (form) => Object.fromEntries([...form.elements].filter(({ name }) => name)
      .map(({ name, type, checked, value }) => [name, type === 'checkbox' ? checked : value]))

    const reveal = (element) => element && queueMicrotask(() => // once its dialog is open
      (element.querySelector('mark') ?? element).scrollIntoView({ block: 'center' }))

    const toTop = (view) => view?.closest('.fw').scrollIntoView()

    function draw(node, link) {
      if (!Array.isArray(node)) return node
      const [tag, { go, act, filter, ...props }, ...children] = node
      if (tag === 'outcome') {
        const { text, failed } = link.shown.outcome ?? {}
        return h('p', { className: failed ? 'fw-outcome fw-failed' : 'fw-outcome', role: 'status' }, text)
      }
      if (props['aria-current'] === true) props.ref = reveal
      if (props.className === 'fw-view') props.ref = toTop
      if (tag === 'form' && act) {
        props.onInput = () => link.edited()
        props.onSubmit = (event) => {
          event.preventDefault()
          link.act(act, valuesOf(event.target))
        }
      } else if (act) props.onClick = () => link.act(act, {})
      if (tag === 'dialog') {
        if (link.shown.isDialogClosed) return null
        props.onClose = () => link.closeDialog(go)
      } else if (go) props.onClick = () => link.go(go)
      if (filter) props.onChange = props.onCompositionEnd = (event) => link.filter(event, filter)
      return h({ '': Fragment, dialog: Dialog }[tag] ?? tag, props, ...children.map((child) => draw(child, link)))
    }

    function View({ request, stateKey, t }) {
      const [, redraw] = useState()
      const [link] = useState(() => new Link(request, stateKey, redraw))
      useEffect(() => {
        link.request = request
        link.read()
        const timer = setInterval(() => link.poll(), POLL_MS)
        return () => clearInterval(timer)
      }, [request.language])
      const { tree, failure, busy } = link.shown
      const alert = failure && request.view !== 'turn' // the dock says it once for all turns
        && h('div', { className: 'fw-alert fw-failed', role: 'alert' }, h('b', null, t('down')), ' ', failure)
      if (!tree && !alert) return null
      return h('div', { className: `fw fw-${request.view}`, 'aria-busy': busy }, alert, draw(tree, link))
    }

    // A throw or a missing service at the top level would stop the whole Web UI; a child scope fails alone.
    const apply = (root) => void root.inject(['slots', 'locale'], (ctx) => {
      ctx.effect(() => ctx.locale.register(NS, WORDS))
      ctx.effect(() => {
        document.head.append(sheet)
        return () => sheet.remove()
      })
      const place = (view, name, options) => ctx.slots.inject(name, () => ctx.slots.register(
        { name, locale: NS, ...options },
        ({ sessionId: session, turn, t }) => { // a new `t` comes with each change of language
          const request = { view, session, turn: turn?.turn, language: ctx.locale.getSnapshot().active }
          const key = [NS, view, session, request.turn].join(' ')
          return h(View, { key, request, stateKey: view === 'dock' ? `${NS} dock` : key, t })
        },
      ))
      place('dock', 'conversation.input.dock', { id: NS, order: 15 })
      place('turn', 'conversation.chat.turnTail', { id: NS })
      place('tab', 'conversation.view', { id: NS, order: 20, label: () => NS })
      place('settings', 'plugins.bundle.config', { key: 'dsh-foldwork' })
    })
    return { apply }
  },
})
