const IN_TEXT = /(\/\/|_PROXY=)\S*@/gi;
const IN_ONE_VALUE = /(\/\/|_PROXY=).*@/is;

/**
 * Replaces credentials with `[secret]`: the login in a URL or a proxy variable, and the value of `password=` or `token=`.
 * In a log or a message, a URL ends at whitespace. Set `isOneValue` for a key or a name, whose password may have spaces.
 */
export function redact(text: string, { isOneValue = false } = {}): string {
  return (
    text
      .replace(isOneValue ? IN_ONE_VALUE : IN_TEXT, '$1[secret]@')
      .replace(/(password=)[^\s&"]+/gi, '$1[secret]')
      // Rancher's agent logs the first half of its token in words.
      .replace(/(token(?:=| starting with ))\S+/gi, '$1[secret]')
  );
}
