// Figures are kept by category or by risk, so choosing one clears the other.
const { category, risk } = document.getElementById("filters").elements;
category.addEventListener("change", () => (risk.value = ""));
risk.addEventListener("change", () => (category.value = ""));
