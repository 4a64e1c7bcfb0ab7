// Hands data to the user's other programs.

export function copyText(text: string): void {
  navigator.clipboard.writeText(text).catch(reportError);
}

export function download(fileName: string, content: Blob | string): void {
  const href = typeof content === 'string' ? content : URL.createObjectURL(content);
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  if (typeof content !== 'string') URL.revokeObjectURL(href);
}
