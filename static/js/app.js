// A page that refreshes parts of itself says so when it cannot, instead of passing old figures off as new.
const showConnection = (connected) => {
  document.documentElement.classList.toggle("offline", !connected);
  document.getElementById("offline").hidden = connected;
};

for (const failure of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, () => showConnection(false));
}
document.addEventListener("htmx:beforeOnLoad", (event) => showConnection(event.detail.xhr.status < 500));
