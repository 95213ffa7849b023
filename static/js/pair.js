// The code comes after the #, which a browser never sends, so no proxy's log has it.
document.querySelector("[name=code]").value ||= location.hash.slice(1);
history.replaceState(null, "", location.pathname);
