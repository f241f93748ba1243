//! Results that came from no file. The command's tests look at each task's charts.

use boskage_report::pipeline::{Context, Setting, Table, TrainOptions, Training, train};
use boskage_report::{Report, Summary, html};

const HOSTILE: &str = "<script>\u{1b}[2J";

fn training(keep_sample: bool) -> Training {
    let table = Table::builder().numbers(HOSTILE, 0..200).numbers("y", (0..200).map(|x| 3 * x));
    let options = TrainOptions { keep_sample, rounds: Some(5), ..TrainOptions::label("y") };
    train(table.build().unwrap(), &options, &Context::new()).unwrap()
}

#[test]
fn the_page_is_well_formed_and_spells_options_as_the_caller_does() {
    let spell = |setting: &Setting| format!("[{setting}]");
    for keep_sample in [true, false] {
        let page = html(&training(keep_sample), &spell).unwrap();
        let document = roxmltree::Document::parse(page.split_once('\n').unwrap().1).unwrap();
        let has = |tag| document.descendants().any(|node| node.has_tag_name(tag));
        assert_eq!((has("svg"), has("script")), (keep_sample, false));
        assert_eq!(page.contains("[valid=0.2]"), keep_sample);
        assert!(page.contains("leave it out with [drop]"));
    }
}

#[test]
fn text_is_safe_for_a_terminal_and_json_keeps_names_whole() {
    let summary = Summary::new(&training(false));
    assert!(summary.text().contains("<script>") && !summary.text().contains('\u{1b}'));
    let json: serde_json::Value = serde_json::from_str(&summary.json()).unwrap();
    assert_eq!(json["top_features"][0]["feature"], HOSTILE);
    assert_eq!((&json["rows"], &json["rounds"]), (&200.into(), &5.into()));
}
