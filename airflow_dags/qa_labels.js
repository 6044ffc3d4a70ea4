// Puts each run's verdict beside its ID in Airflow's lists of runs, which have no column for it.
// It renders only a style sheet, keyed by each run's link, so Airflow's own elements stay as they are.

const HIPPO_RUN = /\/dags\/(core_licensable_data_qa|hippo_claims_qa|hippo_claims_pipeline)\/runs\/([^/?]+)$/;
const [GREEN, AMBER, RED, GREY, BLUE] = ["#166534", "#b45309", "#b91c1c", "#57606a", "#1d4ed8"];
const COLOURS = {
  release: GREEN, incomplete: GREY, hold: RED, pass: GREEN, flagged: AMBER, failed: RED,
  published: GREEN, "nothing new": GREY, "dry run": BLUE, quarantine: AMBER, held: RED,
};

async function ruleFor(href) {
  const [, dag, run] = href.match(HIPPO_RUN);
  const query = new URLSearchParams({ dag_id: dag, run_id: decodeURIComponent(run) });
  const { status, text } = await (await fetch(new URL(`label?${query}`, import.meta.url))).json();
  if (!status) return "";
  return `td a[href="${CSS.escape(href)}"]:not(:has(time))::after {
    content: "${CSS.escape(text)}"; background: ${COLOURS[status]}; color: white; font-size: 12px;
    display: block; width: fit-content; margin-top: 2px; padding: 0 6px; border-radius: 4px;
  }
  td a[href="${CSS.escape(href)}"] { display: block; }`;
}

// A row's text holds the run's state and times, so a label is fetched again only when its run has moved on.
function rulesOfRows(known) {
  const rules = new Map();
  for (const link of document.querySelectorAll("td a[href]:not(:has(time))")) {
    const href = link.getAttribute("href");
    if (!HIPPO_RUN.test(href)) continue;
    const row = href + link.closest("tr").textContent;
    rules.set(row, known.get(row) ?? ruleFor(href).catch(() => ""));
  }
  return rules;
}

globalThis.HippoQaLabels = function HippoQaLabels() {
  const [sheet, setSheet] = React.useState("");
  React.useEffect(() => {
    let rules = new Map();
    const timer = setInterval(async () => {
      rules = rulesOfRows(rules);
      setSheet((await Promise.all(rules.values())).join("\n"));
    }, 500);
    return () => clearInterval(timer);
  }, []);
  return React.createElement("style", null, sheet);
};
