// Renews the researcher's progress page, unless they have turned that off to read it in peace.

const RENEW_MS = 30_000;
const renew = document.getElementById("renew");

setInterval(() => {
  if (renew.checked) location.reload();
}, RENEW_MS);
