// What a key sends down a serial line, as in xterm.

/** @type {Record<string, string>} */
const cursorKeys = { ArrowUp: 'A', ArrowDown: 'B', ArrowRight: 'C', ArrowLeft: 'D', Home: 'H', End: 'F' };

/** @type {Record<string, string>} */
const namedKeys = {
  Enter: '\r', Tab: '\t', Backspace: '\x7f', Escape: '\x1b',
  Insert: '\x1b[2~', Delete: '\x1b[3~', PageUp: '\x1b[5~', PageDown: '\x1b[6~',
  F1: '\x1bOP', F2: '\x1bOQ', F3: '\x1bOR', F4: '\x1bOS', F5: '\x1b[15~', F6: '\x1b[17~',
  F7: '\x1b[18~', F8: '\x1b[19~', F9: '\x1b[20~', F10: '\x1b[21~', F11: '\x1b[23~', F12: '\x1b[24~',
};

/**
 * Text is left to the browser, which knows the layout and the input method. So are pasting and Shift+Tab.
 * @param {{key: string, ctrlKey?: boolean, altKey?: boolean, shiftKey?: boolean, metaKey?: boolean}} pressed
 * @param {boolean} applicationKeys the mode that the machine has set for the arrows
 * @returns {string | undefined} nothing for a key that is left to the browser
 */
export function encodeKey({ key, ctrlKey, altKey, shiftKey, metaKey }, applicationKeys) {
  const altGraph = ctrlKey && altKey; // as Windows reports it
  if (metaKey || altGraph || (shiftKey && (key === 'Tab' || key === 'Insert'))) return undefined;
  if (Object.hasOwn(cursorKeys, key)) return (applicationKeys ? '\x1bO' : '\x1b[') + cursorKeys[key];
  if (Object.hasOwn(namedKeys, key)) return namedKeys[key];
  if (altKey && /^[a-z0-9.]$/i.test(key)) return `\x1b${key}`;
  if (ctrlKey && (shiftKey ? /^[@^_]$/ : /^[a-uw-z[\\ ]$/i).test(key)) return String.fromCharCode(key.charCodeAt(0) & 0x1f);
  return undefined;
}
