//! Watching a model, and reading it: drift, scores by segment, reasons, `info` and Parquet results.

use serde_json::json;

use crate::jobs::{self, changed, column, mean, numbers};
use crate::report::page_has;
use crate::sandbox::{Sandbox, csv};

fn with_house_model() -> Sandbox {
    let sandbox = Sandbox::with_job(jobs::houses, 800);
    sandbox.ok("train train.csv --label price --drop id --rounds 30 --valid 0.2 -o m.bsk");
    sandbox
}

fn times(factor: f64) -> impl Fn(&str) -> String {
    move |cell| cell.parse::<f64>().map_or(String::new(), |value| (factor * value).to_string())
}

#[test]
fn drift_names_the_columns_that_moved_and_no_others() {
    let sandbox = with_house_model();
    let drifted = |csv: &str| {
        sandbox.write("march.csv", csv);
        sandbox.drifted("march.csv")
    };
    for rows in [800..1600, 2000..2040, 3000..3005, 4000..24_000] {
        assert_eq!(drifted(&jobs::houses(rows)), json!([]));
    }
    let new = sandbox.read("new.csv");
    assert_eq!(sandbox.ok("predict m.bsk new.csv").stderr, "");
    let in_feet = changed(&new, "area", times(10.76));
    assert_eq!(drifted(&in_feet), json!(["area"]));
    for command in ["predict", "eval"] {
        sandbox.notes(&format!("{command} m.bsk march.csv"), "\"area\" has drifted");
    }
    page_has(&sandbox, "eval m.bsk march.csv", &["Drift"]);
    let renamed = changed(&in_feet, "district", |name| name.replace("park", "gardens"));
    assert_eq!(drifted(&renamed), json!(["area", "district"]));
    sandbox.prints("drift m.bsk march.csv", "that training never saw");
    assert_eq!(drifted(&changed(&new, "built", |_| String::new())), json!(["built"]));
    sandbox.notes("predict m.bsk march.csv", "100% missing");
    assert_eq!(
        drifted(&changed(&new, "district", |name| name.replace("park", "docks"))),
        json!(["district"])
    );

    sandbox.ok("convert m.bsk -o m.json");
    sandbox.refuses("drift m.json new.csv", &["no summary"]);
}

#[test]
fn later_dates_are_no_drift_and_a_mostly_zero_column_can_drift() {
    let sandbox = Sandbox::with_job(jobs::sales, 600);
    sandbox.ok("train train.csv --label shop --rounds 2 -o m.bsk");
    assert_eq!(sandbox.drifted("new.csv"), json!([]));

    let gains = |every: u32| {
        let row = |row: u32| format!("{},{}", u32::from(row.is_multiple_of(every)) * row, row % 7);
        csv("gain,y", (0..2000).map(row))
    };
    sandbox.write("cents.csv", changed(&gains(20), "gain", times(100.0)));
    sandbox.write("train.csv", gains(20));
    sandbox.ok("train train.csv --label y --rounds 2 -o m.bsk");
    assert_eq!(sandbox.drifted("cents.csv"), json!(["gain"]));
    sandbox.prints("drift m.bsk cents.csv", "where not 0, typically");
    sandbox.write("more.csv", gains(4));
    sandbox.prints("drift m.bsk more.csv", "75% are 0, against 95%");
}

#[test]
fn each_segment_scores_as_its_rows_do_alone() {
    let sandbox = with_house_model();
    let found = sandbox.json("eval m.bsk new.csv --by district");
    assert_eq!(found["scores"], sandbox.json("eval m.bsk new.csv"));
    let new = sandbox.read("new.csv");
    let lines =
        new.split_inclusive('\n').filter(|line| line.contains("park") || line.contains("id,"));
    let park = String::from_iter(lines);
    sandbox.write("park.csv", &park);
    let segment = &found["by"]["segments"][2];
    assert_eq!(segment["value"], "park");
    assert_eq!(segment["scores"], sandbox.json("eval m.bsk park.csv"));
    assert!((segment["actual"].as_f64().unwrap() - mean(numbers(&park, "price"))).abs() < 0.01);

    assert!((found["by"]["actual"].as_f64().unwrap() - mean(numbers(&new, "price"))).abs() < 0.01);

    // Neither the label nor the id is an input.
    let bands = sandbox.json("eval m.bsk new.csv --by price")["by"]["segments"].clone();
    assert!(bands.as_array().unwrap().iter().map(|band| &band["rows"]).eq([&json!(80); 10]));
    sandbox.prints("eval m.bsk new.csv --by id", "(601 others)");
    sandbox.refuses("eval m.bsk new.csv --by town", &["town"]);
    sandbox.refuses("eval m.bsk new.csv --report new.csv", &["also an input"]);
    sandbox.write("odd.csv", changed(&new, "district", |name| format!("<script>{name}")));
    page_has(&sandbox, "eval m.bsk odd.csv --by district", &["<script>park"]);

    sandbox.write("sales.csv", jobs::sales(0..300));
    sandbox.ok("train sales.csv --label units --drop day --rounds 3 -o s.bsk");
    sandbox.prints("eval s.bsk sales.csv --by day", "\n2023-02 ");
}

#[test]
fn a_category_is_never_named_as_the_total_or_the_missing_rows_are() {
    let sandbox = with_house_model();
    let renamed = |name: &str| name.replace("park", "(all)").replace("docks", "(missing)");
    sandbox.write("odd.csv", changed(&sandbox.read("new.csv"), "district", renamed));
    let table = sandbox.ok("eval m.bsk odd.csv --by district").stdout;
    let starting = |name| table.lines().filter(|line| line.starts_with(name)).count();
    assert_eq!(["(all)", "\"(all)\"", "\"(missing)\""].map(starting), [1, 1, 1], "{table}");
}

#[test]
fn segment_means_coverage_and_charts_keep_the_digits_of_labels_far_from_zero() {
    let sandbox = Sandbox::new();
    let label = |row: u32| 1_700_000_000 + row % 2 * 20 + row * row % 11;
    let table =
        |shift| csv("side,y", (0..660).map(|row| format!("{},{}", row % 2, label(row) + shift)));
    sandbox.write("t.csv", table(0));
    sandbox.write("later.csv", table(30));
    sandbox.ok("train t.csv --label y --rounds 100 --valid 0.3 -o m.bsk");
    let found = sandbox.json("eval m.bsk t.csv --by side");
    for (segment, expected) in [(0, 1_700_000_004.0), (1, 1_700_000_024.0)] {
        let miss = |of: &str| found["by"]["segments"][segment][of].as_f64().unwrap() - expected;
        assert!(miss("actual").abs() < 1e-3 && miss("predicted").abs() < 1.0, "{found}");
    }
    sandbox.ok("eval m.bsk later.csv --report r.html");
    assert!(sandbox.read("r.html").contains("coverage</span><b>0.0%"));

    let quantiles = "--set objective=reg:quantileerror --set quantile_alpha=0.1,0.9";
    sandbox.ok(&format!("train t.csv --label y {quantiles} --rounds 20 --report r.html"));
    let page = sandbox.read("r.html");
    let chart = page.split("<figure>").find(|card| card.contains("Predicted quantiles")).unwrap();
    assert!(chart.contains(">1700000020</text>"), "{chart}");
}

#[test]
fn a_continued_model_is_scored_beside_its_successor() {
    let sandbox = with_house_model();
    sandbox.write("test.csv", jobs::houses(5000..5300));
    let train = "train new.csv --continue-from m.bsk --rounds 10 --valid test.csv -o next.bsk";
    sandbox.prints(train, "\nBefore      rmse");
    let both = sandbox.json(train)["continued"].clone();
    for (when, model) in [("before", "m.bsk"), ("after", "next.bsk")] {
        assert_eq!(both[when], sandbox.json(&format!("eval {model} test.csv")));
    }
    sandbox.notes("train new.csv --continue-from m.bsk --rounds 1", "intervals no longer hold");
}

#[test]
fn a_continued_model_keeps_its_split_by_time() {
    let sandbox = Sandbox::with_job(jobs::sales, 600);
    for flags in ["", "--drop day"] {
        sandbox
            .ok(&format!("train train.csv --label units --time day {flags} --rounds 3 -o m.bsk"));
        let more = sandbox.json("train new.csv --continue-from m.bsk --rounds 2 --valid 0.3");
        assert_eq!(more["validation"]["split"], "by time");
    }
}

#[test]
fn the_top_reasons_are_the_largest_shap_values_with_the_rows_own_values() {
    let sandbox = with_house_model();
    sandbox.write("one.csv", "area,built,district\n190.5,1999,moor\n");
    let top = sandbox.ok("explain m.bsk one.csv --top 9");
    let all = sandbox.ok("explain m.bsk one.csv");
    let cell = |name: &str| column(&top.stdout, name)[0];
    assert_eq!(
        cell("prediction"),
        column(&sandbox.ok("predict m.bsk one.csv").stdout, "prediction")[0]
    );
    assert_eq!((cell("feature_1"), cell("value_1")), ("area", "190.5"));
    assert!(top.stdout.contains("district,moor,") && !top.stdout.contains("feature_4"));
    let sizes = [1, 2, 3].map(|rank| {
        let shap = cell(&format!("shap_{rank}"));
        assert_eq!(shap, column(&all.stdout, cell(&format!("feature_{rank}")))[0]);
        shap.parse::<f64>().unwrap().abs()
    });
    assert!(sizes.is_sorted_by(|a, b| a >= b));
    sandbox.refuses("explain m.bsk one.csv --top 2 -o why.npy", &["CSV or Parquet"]);

    let penguins = Sandbox::with_penguins();
    penguins.ok("train penguins.csv --label species --rounds 10 -o m.bsk");
    let top = penguins.ok("explain m.bsk penguins.csv --top 1");
    let all = penguins.ok("explain m.bsk penguins.csv");
    let cell = |name: &str| column(&top.stdout, name)[343];
    let name = format!("{}:{}", cell("prediction"), cell("feature_1"));
    assert_eq!(cell("shap_1"), column(&all.stdout, &name)[343]);
}

#[test]
fn the_command_that_info_gives_trains_the_same_model() {
    let sandbox = Sandbox::with_job(jobs::payments, 300);
    for flags in [
        "--label fraud --positive no --categorical hour --threshold f1 --effort low --set subsample=0.9",
        "--label amount --log-label --time id --rounds 4 --valid 0.25 --missing=-1",
        "--label hour --exposure amount --preset xgboost --rounds 3 --set monotone_constraints=id:1",
    ] {
        sandbox.ok(&format!("train train.csv {flags} -o m.bsk"));
        let info = sandbox.json("info m.bsk");
        assert!(info["formats"].as_array().unwrap().contains(&json!("xgboost")));
        let again =
            info["command"].as_str().unwrap().replace("boskage train DATA", "train train.csv");
        sandbox.ok(&format!("{} -o again.bsk", again.replace('\'', "")));
        let [first, second] =
            ["m.bsk", "again.bsk"].map(|m| sandbox.ok(&format!("dump {m}")).stdout);
        assert!(first == second, "{flags}\n{again}");
    }
    sandbox.ok("convert m.bsk -o m.json");
    let text = sandbox.ok("info m.json").stdout;
    assert!(
        text.contains("by xgboost") && text.contains("channel") && !text.contains("Retrain"),
        "{text}"
    );
}

#[test]
#[cfg(feature = "parquet")]
fn parquet_results_hold_what_csv_does_and_ids_can_stay_untouched() {
    use parquet::file::reader::{FileReader, SerializedFileReader};
    use parquet::record::Field;

    let sandbox = with_house_model();
    assert_eq!(column(&sandbox.ok("predict m.bsk new.csv --keep id").stdout, "id")[0], "'@h800");
    sandbox.ok("train train.csv --label district --drop id --rounds 2 -o classes.bsk");
    for command in
        ["predict m.bsk --interval 0.8", "predict m.bsk --leaves", "explain classes.bsk --top 2"]
    {
        let csv = sandbox.ok(&format!("{command} new.csv --keep id --verbatim")).stdout;
        assert_eq!(column(&csv, "id")[0], "@h800");
        sandbox.ok(&format!("{command} new.csv --keep id -o out.parquet"));
        let file =
            SerializedFileReader::new(std::fs::File::open(sandbox.path("out.parquet")).unwrap());
        let rows =
            Vec::from_iter(file.as_ref().unwrap().get_row_iter(None).unwrap().map(Result::unwrap));
        assert_eq!(rows.len(), 800);
        for (name, cell) in rows[799].get_column_iter() {
            let written = column(&csv, name)[799];
            match cell {
                Field::Str(text) => assert_eq!(text, written),
                Field::Float(number) => assert_eq!(Ok(*number), written.parse()),
                Field::Int(number) => assert_eq!(Ok(*number), written.parse()),
                other => panic!("{name} holds {other:?}"),
            }
        }
    }
}

#[test]
#[ignore = "needs real tables"]
fn real_tables_drift_only_where_they_are_changed() {
    for (variable, file, label, number) in [
        (
            "BOSKAGE_TEST_DATA",
            "tables/california_housing.csv",
            "median_house_value",
            "median_income",
        ),
        ("BOSKAGE_DOWNLOADS", "diamonds.csv", "price", "carat"),
        ("BOSKAGE_DOWNLOADS", "flights.csv", "distance", "air_time"),
    ] {
        let sandbox = Sandbox::with_real(variable, file, if label == "distance" { 31 } else { 3 });
        sandbox.ok(&format!("train train.csv --label {label} --rounds 5 -o m.bsk"));
        assert_eq!(sandbox.drifted("new.csv"), json!([]), "{file}");
        sandbox.write("other.csv", changed(&sandbox.read("new.csv"), number, times(1.6)));
        assert_eq!(sandbox.drifted("other.csv"), json!([number]));
        page_has(&sandbox, &format!("eval m.bsk other.csv --by {number}"), &["Drift"]);
        let top = sandbox.ok("explain m.bsk new.csv --top 1").stdout;
        assert!(column(&top, "feature_1").contains(&number));
    }
}
