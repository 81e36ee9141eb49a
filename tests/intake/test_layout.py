"""Which rows are the table, and how they are split."""

import gzip

import pytest

HEADER = "name,amount,rate\n"
BODY = "Ann,10,0.5\nBob,20,0.25\nCy,35,0.75\n"
CLEAN = {"name": ["Ann", "Bob", "Cy"], "amount": [10, 20, 35], "rate": [0.5, 0.25, 0.75]}
TEXT = HEADER + BODY


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\r\r\n"),
        TEXT.replace("\n", "\r\n", 2),
        TEXT.rstrip(),
        "\ufeff" + TEXT,
        gzip.compress(TEXT.encode(), mtime=0),
        TEXT.replace(",", "\t"),
        TEXT.replace(",", "|"),
        TEXT.replace(",", " , "),
        TEXT.replace("Ann,", '"Ann" , '),
        TEXT.replace("Ann", "\xa0Ann\0"),
        TEXT.replace("\n", ",\n"),
        HEADER + BODY.replace("\n", ",\n"),
        HEADER.replace("\n", ",\n") + BODY,
        TEXT + ",,\n  \n\n\0\0\n",
        "sep=;\n" + TEXT.replace(",", ";"),
        "Loans, by name\n" + TEXT.replace(",", ";").replace(".", ","),
    ],
)
def test_ways_of_saving_give_the_clean_table(read, content):
    assert read(content).frame.to_dict("list") == CLEAN


@pytest.mark.parametrize(
    ("above", "below", "said"),
    [
        ("Loans\n", "", "row 1 ('Loans') above"),
        ("Loans,,\n,,\n", "", "row 1 ('Loans') above"),
        ("Exported,2024-03-13\nRows,3\n\n", "", "rows 1 to 2 ('Exported') above"),
        ("Exported,2024-03-13,\nBy,Ann,\n", "", "rows 1 to 2 ('Exported') above"),
        ("Made by us, for you, today, with care\n", "", "row 1 ('Made by us') above"),
        ("```csv\n", "```\n", "row 6 ('```') below"),
        ("", "\nSource: the bank,,\n", "row 6 ('Source: the bank') below"),
        ("", "\nCopyright 2024, the bank\n", "row 6 ('Copyright 2024') below"),
        ("", "Total,65,1.5\n", "row 5 ('Total') as a total"),
        ("", "Total,65,1.5\nAverage,21.7,0.5\n", "rows 5 to 6 ('Total') as a total"),
    ],
)
def test_titles_and_notes_are_skipped_and_said(read, above, below, said):
    table = read(above + TEXT + below)
    assert table.frame.to_dict("list") == CLEAN
    assert f"skipped {said}" in table.summary


@pytest.mark.parametrize("last", ["Dee,,", "#Dee,1,0.5", "Dee Jones,NA,NA", ",,0.5"])
def test_a_sparse_last_record_is_no_note(read, last):
    assert len(read(f"{TEXT}{last}\n").frame) == 4


def test_a_category_called_total_is_kept(read):
    assert len(read(TEXT + "Total,65,1.5\n", rows=4).frame) == 4
    table = read(TEXT + "Total,65,1.5\n" + BODY + "Total,65,1.5\n")
    assert len(table.frame) == 8
    assert "kept 'Total' as a category" in table.summary


def test_an_unlabelled_total_is_refused(read):
    text = "a,b\n1,10\n2,20\n3,30\n4,50\n10,110\n"
    with pytest.raises(ValueError, match=r"row 6 is the sum .* rows=4"):
        read(text)
    assert len(read(text, rows=5).frame) == 5


def test_rows_keep_the_files_own_numbers(read):
    table = read("Loans\n\n" + TEXT.replace("Bob", "\n,,\nBob"))
    assert table.rows.tolist() == [4, 7, 8]
    assert table.where(1).endswith("table.csv, row 7")
    assert "2 blank rows" in table.summary


def test_a_blank_first_value_of_a_lone_column_is_said(read):
    assert "skipped 1 blank row" in read('r\n""\n0.5\n').summary


def test_a_fault_deep_in_a_long_file_is_placed(read):
    with pytest.raises(ValueError, match="row 15003, column 'amount' holds 'x'"):
        read(HEADER + BODY * 5000 + "\nDee,x,1\n" + BODY * 5000)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (HEADER, "no rows of data"),
        (TEXT + "Dee,1\n", "row 5 has 2 fields, not 3"),
        (TEXT + "De", "row 5 has 1 field, not 3"),
        (TEXT + "Dee,1,5,\n" + BODY, "row 5 has 4 fields, not 3"),
        (HEADER + BODY.replace(".", ","), "header in row 1 has 3 fields"),
        ("a,b,c\nx\ny\nz\nw\n", "rows differ in width"),
        (TEXT + TEXT, "second table or a repeated header starts at row 5"),
        (TEXT + "\nOther,,\nwho,low,high\nDee,1,2\n", "second table .* row 7"),
        (TEXT.replace("rate", "amount"), "repeats the name 'amount', in columns 2 and 3"),
        (TEXT.replace("Bob", '"Bob'), "row 3 cannot be split.*quote"),
        (BODY, "row 1 looks like data.*names="),
        (HEADER + ",EUR,%\n" + BODY, "row 2, column 'amount' holds 'EUR'.*header_rows="),
        (TEXT.encode("utf-16-le"), "encoding='utf-16-le'"),
        (TEXT.replace("Ann", "Zoë").encode("cp1252"), "not UTF-8.*encoding="),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], "cut short"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (BODY, {}),
        ("|a comment\n" + BODY, {}),
        (TEXT, {}),
        ("x,y,z\n" + BODY, {"header_rows": 1}),
    ],
)
def test_names(read, content, options):
    assert read(content, names=list(CLEAN), **options).frame.to_dict("list") == CLEAN


def test_names_must_match_the_width(read):
    with pytest.raises(ValueError, match="gives 2 names, but it has 3 columns"):
        read(BODY, names=["a", "b"])


@pytest.mark.parametrize(
    ("header", "options", "names"),
    [
        (",amount,rate\n", {}, ["column1", "amount", "rate"]),
        ("PAR1,margin1,decile2\n", {}, ["PAR1", "margin1", "decile2"]),
        ("name,2020,2021\n", {"header_rows": 1}, ["name", "2020", "2021"]),
        ("0,1,2\n", {}, ["0", "1", "2"]),
        (HEADER + ",EUR,%\n", {"header_rows": 2}, ["name", "amount EUR", "rate %"]),
        (",Loan,\n" + HEADER, {"header_rows": 2}, ["name", "Loan amount", "rate"]),
        ('"Odd" title\n\n' + HEADER, {"skip_rows": 2}, list(CLEAN)),
    ],
)
def test_headers(read, header, options, names):
    frame = read(header + BODY, **options).frame
    assert list(frame) == names
    assert len(frame) == 3


def test_merged_group_names_span_their_columns(read):
    table = read("id,Low,,High,\n,a,b,a,b\n1,2,3,4,5\n2,3,4,5,6\n", header_rows=2)
    assert list(table.frame) == ["id", "Low a", "Low b", "High a", "High b"]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("r\n1,5\n-2,25\n3\n", {"r": [1.5, -2.25, 3]}),
        ("```csv\n# By: us\nr\n0.5\n1.5\n2\n```\n", {"r": [0.5, 1.5, 2]}),
        ("Returns, daily\n\nr\n0.5\n1.5\n2\n", {"r": [0.5, 1.5, 2]}),
        ("id,tags\n1,a;b\n2,c;d\n3,e;f\n", {"id": [1, 2, 3], "tags": ["a;b", "c;d", "e;f"]}),
        ("Rates, all\nwho;rate, %\nA;1,5\nB;2,5\n", {"who": ["A", "B"], "rate, %": [1.5, 2.5]}),
        ('a,b\n"x\r\ny",1\n"p ""q"" , r",2\n', {"a": ["x\ny", 'p "q" , r'], "b": [1, 2]}),
        ("By,Ann\nOn,Monday\n\nwho,n\nA,1\nB,2\nC,3\n", {"who": ["A", "B", "C"], "n": [1, 2, 3]}),
    ],
)
def test_narrow_tables(read, content, columns):
    assert read(content).frame.to_dict("list") == columns


def test_another_delimiter(read):
    text = TEXT.replace(",", "   ")
    assert "delimiter=" in read(text).summary
    assert read(text, delimiter=" ").frame.to_dict("list") == CLEAN


@pytest.mark.parametrize("label", ["Gesamtergebnis", "Total général", "Totale"])
def test_a_total_in_another_language_is_left_out(read, label):
    assert read(f"name;x\nA;1\nB;2\n{label};3\n").frame["x"].tolist() == [1, 2]


def test_row_names_with_no_heading_are_read_as_the_refusal_advises(read):
    text = '"g"\t"x"\n"1"\t"a"\t1.5\n"2"\t"b"\t2.5\n'
    with pytest.raises(ValueError, match="header_rows=1 and names="):
        read(text)
    frame = read(text, header_rows=1, names=["row", "g", "x"]).frame
    assert frame.to_dict("list") == {"row": [1, 2], "g": ["a", "b"], "x": [1.5, 2.5]}


def test_marks_inside_quotes_are_not_the_delimiter(read):
    frame = read('id,"tags; all"\n1,"a;b"\n2,"c;d"\n').frame
    assert frame.to_dict("list") == {"id": [1, 2], "tags; all": ["a;b", "c;d"]}
