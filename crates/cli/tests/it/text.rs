//! Free text and dates, from files to predictions.

use boskage_pipeline::Model;
use boskage_tensor_core::random::Key;

use crate::sandbox::{Sandbox, csv};

const WORDS: [&str; 12] = [
    "broken", "Spät", "坏了", "parcel", "quick", "très", "again", "door", "thanks", "box", "left",
    "driver",
];

/// A row's remark, the moment, and the label: 1 for each of the first three words and for an evening.
fn row(id: u64) -> (String, String, usize) {
    let draw = |part, bound| Key::new(id).below(part, bound) as usize;
    let words = Vec::from_iter((0..5).map(|at| draw(at, 12)));
    let (day, hour) = (1 + draw(8, 28), draw(9, 24));
    let label = (0..3).filter(|word| words.contains(word)).count() + usize::from(hour >= 18);
    let remark = Vec::from_iter(words.iter().map(|&at| WORDS[at])).join(", ");
    (remark, format!("2024-05-{day:02} {hour:02}:00"), label)
}

fn with_remarks() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, ids) in [("train.csv", 0..1000), ("new.csv", 1000..1200)] {
        let lines = ids.map(row).map(|(remark, at, label)| format!("\"{remark}\",{at},{label}"));
        sandbox.write(name, csv("remark,at,y", lines));
    }
    sandbox
}

#[test]
fn text_and_dates_are_learnt_and_read_alike_by_every_route() {
    let sandbox = with_remarks();
    let train = "train train.csv --label y --valid new.csv --rounds 40 --set eta=0.2";
    let trained = sandbox.json(&format!("{train} -o m.bsk"));
    let scored = sandbox.ok("eval m.bsk new.csv --json");
    let error = scored.json()["rmse"].as_f64().unwrap();
    assert!(error < 0.25 && scored.stderr.is_empty(), "{error} {}", scored.stderr);
    assert_eq!(trained["validation"]["scores"]["rmse"], error);

    sandbox.ok(&format!("{train} --memory-limit 200M -o streamed.bsk"));
    sandbox.ok(&format!("{train} --text remark -o said.bsk"));
    let [bytes, streamed, said] =
        ["m.bsk", "streamed.bsk", "said.bsk"].map(|name| sandbox.bytes(name));
    assert!(bytes == streamed && bytes == said);
    assert!(!bytes.windows(6).any(|own| own == b"parcel"));

    let (scorer, mut out) = (Model::from_bytes(&bytes).unwrap().row_scorer(), [0.0_f32]);
    for ((remark, at, _), &expected) in
        (1000..1200).map(row).zip(&sandbox.predictions("m.bsk new.csv"))
    {
        scorer.predict(&serde_json::json!({"at": at, "remark": remark}), &mut out).unwrap();
        assert_eq!(out, [expected]);
    }
}

#[test]
fn text_or_times_that_arrive_empty_are_drift() {
    let sandbox = with_remarks();
    sandbox.ok("train train.csv --label y --time at --valid 0.2 --rounds 20 -o m.bsk");
    assert_eq!(sandbox.drifted("new.csv"), serde_json::json!([]));
    for column in ["remark", "at"] {
        let line = |(remark, at, _)| match column {
            "remark" => format!(",{at}"),
            _ => format!("\"{remark}\","),
        };
        sandbox.write("empty.csv", csv("remark,at", (1000..1200).map(row).map(line)));
        assert_eq!(sandbox.drifted("empty.csv"), serde_json::json!([column]));
        sandbox.notes("predict m.bsk empty.csv", "100% missing,");
    }
}

#[test]
fn what_cannot_be_text_or_be_exported_is_refused_by_name() {
    let sandbox = with_remarks();
    sandbox.ok("train train.csv --label y --rounds 5 -o m.bsk");
    sandbox.refuses("convert m.bsk -o m.json", &["cannot hold the derived features hour(at)"]);
    sandbox
        .refuses("train train.csv --label y --text remrak -o m.bsk", &["did you mean \"remark\""]);
    let refusal = "ONNX cannot hold the free text of \"remark\"; train with --for onnx";
    sandbox.refuses("convert m.bsk -o m.onnx", &[refusal]);
    let words = ["remark", "text", "to be exported"];
    sandbox.refuses("train train.csv --label y --text remark -o m.onnx", &words);
    sandbox.refuses("train train.csv --label y --text y -o m.bsk", &["two roles"]);
}

#[test]
fn a_model_that_cannot_read_free_text_does_not_store_it() {
    let sandbox = Sandbox::new();
    // A fifth of the remarks recur, so they are no ids.
    let line = |id: u64| format!("\"{}\",{},{}", row(id.min(800)).0, id % 9, id % 9 + id % 2);
    sandbox.write("d.csv", csv("remark,x,y", (0..1000).map(line)));
    for (format, file) in [("onnx", "m.onnx"), ("xgboost", "m.json")] {
        let train = format!("train d.csv --label y --rounds 5 --for {format} -o m.bsk");
        sandbox.notes(&train, "cannot hold free text");
        assert!(!sandbox.bytes("m.bsk").windows(6).any(|own| own == b"parcel"), "{format}");
        sandbox.ok(&format!("convert m.bsk -o {file}"));
    }
}

#[test]
fn a_rising_forecast_does_not_fall_at_new_year() {
    let sandbox = Sandbox::new();
    let date = |day: u32| boskage_tensor_core::calendar::format_timestamp(f64::from(19_690 + day));
    let line = |day| format!("{},{}", date(day), day + Key::new(day.into()).below(0, 20) as u32);
    sandbox.write("d.csv", csv("day,y", (0..390).map(line)));
    sandbox.write("new.csv", csv("day,y", (390..420).map(line)));
    sandbox.ok("train d.csv --label y --time day -o m.bsk");
    assert!(sandbox.predictions("m.bsk new.csv").iter().all(|&forecast| forecast > 370.0));
}
