//! The summary after training, and `--report`.

use std::collections::BTreeSet;

use boskage_tensor_core::random::Key;

use crate::sandbox::{Sandbox, csv};

/// The texts of a report, which must be well formed and hold nothing that runs or fetches.
#[track_caller]
fn page_texts(sandbox: &Sandbox, arguments: &str) -> BTreeSet<String> {
    const ELEMENTS: &str = "html head meta title style body main header footer h1 h2 h3 p span b i dl dt dd \
                            ul li div figure figcaption svg path polyline polygon circle rect text \
                            section table tr th td";
    sandbox.ok(&format!("{arguments} --report r.html"));
    let html = sandbox.read("r.html");
    assert!(html.len() < 700_000 && !html.contains("NaN") && !html.contains("url("), "{arguments}");
    let page = roxmltree::Document::parse(html.strip_prefix("<!doctype html>").unwrap()).unwrap();
    for element in page.descendants().filter(|node| node.is_element()) {
        assert!(ELEMENTS.split(' ').any(|name| element.has_tag_name(name)), "{element:?}");
        let is_active =
            |name: &str| name.starts_with("on") || ["src", "href", "style"].contains(&name);
        assert!(!element.attributes().any(|attribute| is_active(attribute.name())), "{element:?}");
    }
    page.descendants().filter_map(|node| node.text().map(String::from)).collect()
}

/// Expects the command's report to hold each of these texts, whole.
#[track_caller]
pub fn page_has(sandbox: &Sandbox, arguments: &str, wanted: &[&str]) {
    let texts = page_texts(sandbox, arguments);
    assert!(wanted.iter().all(|text| texts.contains(*text)), "{wanted:?} in {texts:?}");
}

#[track_caller]
fn shows(sandbox: &Sandbox, arguments: &str, wanted: &[&str]) {
    let texts = page_texts(sandbox, &format!("train {arguments}"));
    for text in wanted {
        assert!(texts.iter().any(|found| found.starts_with(text)), "no {text:?} for {arguments}");
    }
}

/// With `t.csv`, which has a label for every kind of task, and gaps in `x`.
fn with_every_label() -> Sandbox {
    let row = |id: u64| {
        let (x, noise, kind) = (Key::new(id).unit(0), Key::new(id).unit(1), id % 3);
        let amount = 1.0 + x + 2.0 * noise + kind as f64;
        let shown = if id.is_multiple_of(10) { String::new() } else { x.to_string() };
        let (signed, upper) = if noise > 0.8 { (-amount, f64::INFINITY) } else { (amount, amount) };
        let (day, grade, yes) = (1 + (27.0 * x) as u32, amount as u32, u32::from(amount > 3.5));
        let (query, flat) = (id / 10, 7);
        format!(
            "{shown},k{kind},2024-03-{day:02},{amount},{grade},{yes},{signed},{upper},{query},{flat}"
        )
    };
    let sandbox = Sandbox::new();
    let header = "x,kind,day,amount,grade,yes,signed,upper,query,flat";
    sandbox.write("t.csv", csv(header, (0..300).map(row)));
    sandbox
}

#[test]
fn each_task_gets_its_own_charts() {
    let sandbox = with_every_label();
    let of = |label: &str, flags: &str, wanted: &[&str]| {
        let others = ["amount", "grade", "yes", "signed", "upper", "query", "flat"].into_iter();
        let drop = Vec::from_iter(others.filter(|name| !label.contains(name))).join(",");
        let arguments =
            format!("t.csv --label {label} --drop {drop} --rounds 8 --valid 0.3 {flags}");
        shows(&sandbox, &arguments, &[wanted, &["Learning curve"]].concat());
    };
    of("yes", "", &["ROC curve", "Calibration", "Confusion matrix", "Importance", "SHAP summary"]);
    of("yes", "--set objective=binary:hinge", &["ROC curve", "Confusion matrix"]);
    of(
        "grade",
        "--set objective=multi:softprob",
        &["ROC curve", "Confusion matrix", "This shows the effect"],
    );
    of("amount", "", &["Residuals", "Spread of residuals", "missing", "k2", "2024-03-"]);
    of("amount,grade", "", &["Residuals: amount", "Residuals: grade"]);
    of("grade", "--set objective=count:poisson --offset amount --weight flat", &["Lorenz"]);
    of("amount", "--set objective=reg:quantileerror --set quantile_alpha=0.1,0.9", &["Coverage"]);
    of("grade", "--set objective=rank:ndcg --group query", &["Quality of the top k"]);
    of("signed", "--set objective=survival:cox", &["Survival by predicted risk"]);
    of("amount,upper", "--set objective=survival:aft", &["Survival by", "Predicted and actual"]);
    of("flat", "", &["The model uses no feature"]);
}

#[test]
fn the_report_says_which_rows_it_scores() {
    let sandbox = Sandbox::with_loans();
    let loans = |flags: &str| format!("loans.csv --label repaid --rounds 5 {flags}");
    shows(&sandbox, &loans(""), &["No rows were held out", "How well it fits its training rows"]);
    shows(
        &sandbox,
        &loans("--valid new.csv -o m.bsk"),
        &["These scores are from 200 rows that the scored model was not"],
    );
    let auc = sandbox.score("m.bsk new.csv --metric auc", "auc");
    shows(&sandbox, &loans("--valid new.csv"), &[&format!("class YES, AUC {auc:.3}")]);
    shows(&sandbox, &loans("--valid new.csv --continue-from m.bsk"), &["10 rounds on 600 rows"]);
    shows(&sandbox, "loans.csv --label repaid", &["How well it predicts", "against 0.6"]);
}

#[test]
fn streamed_and_sparse_rows_give_the_same_charts() {
    let sandbox = Sandbox::with_loans();
    let row = |id: u64| format!("{} {}:1 5000:{}\n", (id % 7) / 4, id % 900, id % 7);
    sandbox.write("wide.svm", String::from_iter((0..400).map(row)));
    for data in ["loans.csv --label repaid", "wide.svm"] {
        let charts = |flags: &str| {
            sandbox.ok(&format!("train {data} --rounds 5 --valid 0.2 --report r.html {flags}"));
            sandbox.read("r.html").split_once("</dl>").unwrap().1.to_owned()
        };
        assert!(
            charts("").contains("SHAP summary") && charts("") == charts("--memory-limit 200MB")
        );
    }
}

#[test]
fn columns_that_training_treats_apart_are_reported_by_name() {
    let cell = |(row, column): (usize, usize)| match column {
        0 => row as f32,
        1 => (row % 70) as f32,
        _ => (row % 70 % 3) as f32 + Key::new(1).unit(row as u64) as f32,
    };
    let (sandbox, array) = (Sandbox::new(), ndarray::Array2::from_shape_fn((700, 3), cell));
    let rows = array.rows().into_iter().map(|row| format!("n{},s{},{}", row[0], row[1], row[2]));
    sandbox.write("t.csv", csv("name,shop,y", rows));
    shows(&sandbox, "t.csv --label y", &["name (their values rarely repeat", "shop", "61 others"]);

    sandbox.write_array("x.npy", array.slice(ndarray::s![.., ..2]));
    sandbox.write_array("y.npy", array.column(2));
    shows(&sandbox, "x.npy --labels y.npy --categorical 0,1", &["61 others"]);
}

#[test]
fn names_that_look_like_markup_stay_text() {
    let (label, feature, file) = ("<b>y&amp;", "</title><img src=x>", "<i>.csv");
    let (classes, levels) = (["<script>", "'&lt;", "</svg>"], ["<!--", "a' onclick='b"]);
    let row = |id: usize| format!("{},{},{id}", classes[id % 2 + id / 70], levels[id % 2]);
    let sandbox = Sandbox::new();
    sandbox.write(file, csv(&format!("{label},{feature},n"), (0..100).map(row)));
    let texts =
        page_texts(&sandbox, &format!("train {file} --label {label} --rounds 5 --valid 0.3"));
    for name in classes.iter().chain(&levels).chain(&[label, feature, file]) {
        assert!(texts.iter().any(|text| text.contains(name)), "{name}");
    }
}

#[test]
fn the_report_replaces_no_input_and_no_other_output() {
    let sandbox = Sandbox::with_loans();
    sandbox.ok("train loans.csv --label repaid --rounds 1 -o old.bsk");
    // The label does not exist, so each refusal comes before the rows are read.
    let refuses = |flags: &str, words: &str| {
        sandbox.refuses(&format!("train loans.csv --label z --rounds 1 {flags}"), &[words]);
    };
    refuses("--report ./loans.csv", "is also an input");
    refuses("--valid new.csv --report new.csv", "is also an input");
    refuses("--continue-from old.bsk --report old.bsk", "is also an input");
    refuses("-o m.bsk --report ./m.bsk", "the report and the model must be different files");
    refuses("-o m.bsk --checkpoint c --report c", "the checkpoint and the report");
    refuses("--report absent/r.html", "no folder");
}

#[test]
fn the_summary_has_a_baseline_and_warns_of_a_leak() {
    let sandbox = with_every_label();
    let train = |drop: &str, flags: &str| {
        sandbox.ok(&format!("train t.csv --label yes --drop grade,signed,upper{drop} {flags}"))
    };
    let (leaky, honest) = (train("", "--json"), train(",amount", ""));
    let summary = leaky.json();
    assert_eq!(summary["leak"]["feature"], "amount");
    assert_eq!(summary["top_features"][0]["feature"], "amount");
    let baseline = summary["validation"]["baseline"]["logloss"].as_f64().unwrap();
    assert!((baseline - 2f64.ln()).abs() < 0.02, "{baseline}");
    assert!(leaky.stderr.contains("warning: \"amount\" may leak the label"));
    assert!(train("", "--rounds 3").stderr.contains("warning"));
    assert!(!honest.stderr.contains("warning"), "{}", honest.stderr);
    assert!(
        honest.stdout.contains("\nBaseline    logloss 0.")
            && honest.stdout.contains("\nFeatures    kind ")
    );
}
