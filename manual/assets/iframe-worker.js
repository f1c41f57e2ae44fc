// Search runs in a worker, which a page that is opened from a file may not start. A hidden frame stands in for it.
// The site's builder would fetch such a stand-in from the network, unless a script has this file's name.
if (location.protocol === "file:") {
  window.Worker = class {
    constructor(url) {
      const frame = Object.assign(document.createElement("iframe"), { hidden: true });
      document.body.append(frame);
      this.terminate = () => frame.remove();
      const inner = frame.contentWindow;
      inner.postMessage = (data) => setTimeout(() => this.onmessage?.({ data: structuredClone(data) }));
      const script = Object.assign(inner.document.createElement("script"), { src: url });
      this.loaded = new Promise((resolve) => (script.onload = () => resolve(inner)));
      inner.document.head.append(script);
    }

    postMessage(data) {
      const event = new MessageEvent("message", { data: structuredClone(data) });
      this.loaded.then((inner) => setTimeout(() => inner.dispatchEvent(event)));
    }
  };
}
