// Swagger has a dark theme, but does not follow the system's.
document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);
